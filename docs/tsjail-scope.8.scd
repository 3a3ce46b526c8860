tsjail-scope(8)

# NAME

tsjail-scope - ask systemd for a delegated cgroup, on behalf of tsjail

# SYNOPSIS

*tsjail-scope* _UNIT_ _PID_

# DESCRIPTION

Has the caller's service manager move process _PID_ into a new, delegated scope
called _UNIT_. If that fails, it prints why and exits 1. It needs no privileges.

*tsjail*(1) runs it; it is not meant to be run by hand.
