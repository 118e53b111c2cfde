/* Name resolution: local scopes, then globals, then the built-in names. */
#include "core/base/spelling.h"
#include "core/program/evaluator/evaluator.h"

#include <stdcountof.h>
#include <string.h>

void open_scope(Evaluator *evaluator, Scope *parent, const SymbolArray *names) {
    compilation_count_steps(evaluator->compilation, 2 + (int64_t)names->count);
    Scope *scope = ALLOCATE(evaluator->compilation, Scope, 1);
    *scope = (Scope){parent, names, ALLOCATE(evaluator->compilation, Value, names->count),
                     evaluator->position.arm};
    evaluator->position.scope = scope;
}

/* The variable's slot. `*found` is its scope, or nullptr for a global. */
static Value *find_slot(Evaluator *evaluator, Symbol name, Scope **found) {
    for (*found = evaluator->position.scope; *found; *found = (*found)->parent) {
        const SymbolArray *names = (*found)->names;
        compilation_count_steps(evaluator->compilation, (int64_t)names->count / 16);
        for (size_t i = 0; i < names->count; i++) {
            if (names->items[i] == name) {
                return &(*found)->values[i];
            }
        }
    }
    return &evaluator->globals[name];
}

void write_name(Evaluator *evaluator, Symbol name, Value value) {
    Scope *scope = nullptr;
    Value *slot = find_slot(evaluator, name, &scope);
    store_value(evaluator, slot, scope ? scope->owner : 0, value);
}

static Value read_time_name(Evaluator *evaluator, const char *name) {
    Compilation *compilation = evaluator->compilation;
    if (evaluator->source->horizon == 0) {
        diagnostic_set(compilation->error, MDP_INVALID_PROGRAM, compilation->location,
                       "`%s` needs a horizon in the request", name);
        compilation->error->field = "horizon";
        compilation_abort(compilation);
    }
    if (strcmp(name, "horizon") == 0) {
        return make_number(make_constant(evaluator->source->horizon));
    }
    evaluator->ir->info.uses_period = true;
    return make_number(graph_add_period(evaluator->graph));
}

static Value find_builtin(Evaluator *evaluator, const char *name) {
    compilation_count_steps(evaluator->compilation, 2);
    for (size_t i = 0; evaluator->builtin_tables[i]; i++) {
        for (const Builtin *builtin = evaluator->builtin_tables[i]; builtin->name; builtin++) {
            if (*builtin->name == *name && strcmp(builtin->name, name) == 0) {
                return (Value){VALUE_BUILTIN, .builtin = builtin};
            }
        }
    }
    if (strcmp(name, "period") == 0 || strcmp(name, "horizon") == 0) {
        return read_time_name(evaluator, name);
    }
    return strcmp(name, "inf") == 0 ? make_number(make_constant(INFINITY)) : (Value){};
}

static const char *find_nearest_name(Evaluator *evaluator, const char *name) {
    Compilation *compilation = evaluator->compilation;
    Spelling spelling = {.typed = name};
    for (Symbol symbol = 0; (size_t)symbol < evaluator->global_count; symbol++) {
        Scope *scope = nullptr;
        if (find_slot(evaluator, symbol, &scope)->kind != VALUE_UNDEFINED) {
            compilation_count_steps(compilation, 16);
            spelling_add_candidate(&spelling, symbol_get_text(compilation, symbol));
        }
    }
    compilation_count_steps(compilation, 256 + (int64_t)evaluator->global_count);
    for (size_t i = 0; evaluator->builtin_tables[i]; i++) {
        for (const Builtin *builtin = evaluator->builtin_tables[i]; builtin->name; builtin++) {
            spelling_add_candidate(&spelling, builtin->name);
        }
    }
    static const char *const OTHER_NAMES[] = {"period", "horizon", "inf", "True", "False", "None"};
    for (size_t i = 0; i < countof(OTHER_NAMES); i++) {
        spelling_add_candidate(&spelling, OTHER_NAMES[i]);
    }
    return spelling.nearest;
}

Value read_name(Evaluator *evaluator, Symbol name) {
    Scope *scope = nullptr;
    Value value = *find_slot(evaluator, name, &scope);
    const char *text = symbol_get_text(evaluator->compilation, name);
    if (value.kind == VALUE_UNION) {
        return require_kind(evaluator, value, ~0U,
                            compilation_format(evaluator->compilation,
                                               "`%s` has not been assigned on this path", text));
    }
    if (value.kind == VALUE_UNDEFINED && scope) {
        raise_error(evaluator, MDP_INVALID_PROGRAM,
                    "`%s` is read before it is assigned; a function that assigns a name has its "
                    "own variable, so pass the value in and return the new one",
                    text);
    }
    value = value.kind == VALUE_UNDEFINED ? find_builtin(evaluator, text) : value;
    if (value.kind == VALUE_UNDEFINED) {
        const char *nearest = find_nearest_name(evaluator, text);
        raise_error(evaluator, MDP_INVALID_PROGRAM, "unknown name `%s`%s%s%s", text,
                    nearest ? "; did you mean `" : "", nearest ? nearest : "", nearest ? "`?" : "");
    }
    return value;
}
