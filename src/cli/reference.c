/* tsjail [VERB] --reference: verbs and options as JSON, for the manual and the completions. */
#include "cli/cli.h"
#include "spec/profile.h"

static json *verbs_json(const struct verb *list)
{
    json *array = json_object_new_array();
    for (; list && list->name; list++) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "name", list->name);
        json_set_text(object, "operands", list->operands);
        json_set_text(object, "help", list->help);
        json_set(object, "actions", verbs_json(list->actions));
    }
    return array;
}

int print_reference(void)
{
    struct spec defaults;
    AUTO_JSON *reference = json_object_new_object();
    json_set(reference, "verbs", verbs_json(verbs));
    json *array = json_set(reference, "options", json_object_new_array());
    profile_defaults(&defaults);
    for (const struct option *option = options; option->name; option++) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "name", option->name);
        json_set_text(object, "argument", option->argument);
        json_set_text(object, "help", option->help);
        json_set_text(object, "heading", option->heading);
        json_set_text(object, "default", shown_default(&defaults, option));
        json_set_text(object, "variable", option->variable);
        json_set_text(object, "inverse", option_inverse(option));
        json_set_bool(object, "adds_up", option->kind == OPTION_LIST);
    }
    print_json(reference);
    return 0;
}

int print_flag_reference(const struct flag *flags)
{
    AUTO_JSON *array = json_object_new_array();
    for (; flags->name; flags++) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "name", flags->name);
        json_set_text(object, "argument", flags->argument);
        json_set_text(object, "help", flags->help);
    }
    print_json(array);
    return 0;
}
