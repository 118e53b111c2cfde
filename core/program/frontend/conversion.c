#include "core/program/frontend/conversion.h"

#include "core/program/base/limits.h"

#include <string.h>

static bool has_items(const mdp_value *value) {
    return value->type == MDP_VALUE_LIST || value->type == MDP_VALUE_OBJECT;
}

static Symbol intern_string(Evaluator *evaluator, const char *text) {
    return compilation_intern(evaluator->compilation, text, strlen(text));
}

static const char *copy_string(Evaluator *evaluator, const char *text) {
    return symbol_get_text(evaluator->compilation, intern_string(evaluator, text));
}

mdp_value copy_json(Evaluator *evaluator, const mdp_value *value) {
    increase_depth(evaluator);
    mdp_value copy = {value->type, .number = value->number};
    if (value->type == MDP_VALUE_STRING) {
        copy.string = copy_string(evaluator, value->string);
    } else if (has_items(value)) {
        compilation_check_limit(evaluator->compilation, value->count, MAX_LENGTH,
                                "items in a parameter");
        mdp_value *items = ALLOCATE(evaluator->compilation, mdp_value, value->count);
        for (int32_t i = 0; i < value->count; i++) {
            items[i] = copy_json(evaluator, &value->items[i]);
            if (value->type == MDP_VALUE_OBJECT) {
                items[i].key = copy_string(evaluator, value->items[i].key);
            }
        }
        copy.items = items;
        copy.count = value->count;
    }
    evaluator->position.depth--;
    return copy;
}

static Value import_items(Evaluator *evaluator, const mdp_value *value) {
    increase_depth(evaluator);
    Value list = create_list(evaluator, VALUE_LIST);
    Dict *dict = ALLOCATE(evaluator->compilation, Dict, 1);
    for (int32_t i = 0; i < value->count; i++) {
        append_item(evaluator, list.list, import_json(evaluator, &value->items[i]));
        if (value->type == MDP_VALUE_OBJECT) {
            append_item(evaluator, &dict->keys,
                        make_string(intern_string(evaluator, value->items[i].key)));
        }
    }
    dict->values = *list.list;
    evaluator->position.depth--;
    return value->type == MDP_VALUE_LIST ? list : (Value){VALUE_DICT, .dict = dict};
}

Value import_json(Evaluator *evaluator, const mdp_value *value) {
    switch (value->type) {
    case MDP_VALUE_NULL:
        return make_none();
    case MDP_VALUE_BOOLEAN:
        return make_boolean(make_constant(value->number != 0));
    case MDP_VALUE_NUMBER:
        return make_number(make_constant(value->number));
    case MDP_VALUE_STRING:
        return make_string(intern_string(evaluator, value->string));
    default:
        return import_items(evaluator, value);
    }
}

static mdp_value export_items(Evaluator *evaluator, Value value) {
    bool is_dict = value.kind == VALUE_DICT;
    int32_t count = get_constant_length(evaluator, value);
    mdp_value *items = ALLOCATE(evaluator->compilation, mdp_value, count);
    for (int32_t i = 0; i < count; i++) {
        items[i] = export_json(evaluator, get_item(evaluator, value, i));
        if (is_dict && items[i].type != MDP_VALUE_STRING) {
            return (mdp_value){};
        }
        if (is_dict) {
            const char *key = items[i].string;
            items[i] = export_json(evaluator, value.dict->values.items[i]);
            items[i].key = key;
        }
    }
    return (mdp_value){is_dict ? MDP_VALUE_OBJECT : MDP_VALUE_LIST, count, .items = items};
}

mdp_value export_json(Evaluator *evaluator, Value value) {
    increase_depth(evaluator);
    mdp_value result = {};
    if (value.kind == VALUE_SCALAR) {
        double number = require_constant(evaluator, value.scalar, "a parameter's default");
        result = decode_scalar(evaluator->compilation, isfinite(number) ? number : NONE_CODE,
                               value.types == TYPE_BOOLEAN);
    } else if (value.kind & (SEQUENCE_KINDS | VALUE_DICT)) {
        result = export_items(evaluator, value);
    } else if (value.kind == VALUE_UNION) {
        require_constant(evaluator, value.choice->selector, "a parameter's default");
    }
    evaluator->position.depth--;
    return result;
}

const mdp_value *find_json_item(const mdp_value *object, const char *key) {
    for (int32_t i = 0; object && i < object->count; i++) {
        if (strcmp(object->items[i].key, key) == 0) {
            return &object->items[i];
        }
    }
    return nullptr;
}

void flatten_value(Evaluator *evaluator, Value value, const mdp_value *shape, const char *name,
                   Value *scalars) {
    Compilation *compilation = evaluator->compilation;
    if (!has_items(shape)) {
        scalars[(int32_t)shape->number] = require_kind(
            evaluator, value, VALUE_SCALAR,
            compilation_format(compilation, "`%s` must hold a single value, as declared", name));
        return;
    }
    const char *subject =
        compilation_format(compilation, "`%s` must hold a list of %d item%s, as declared", name,
                           shape->count, shape->count == 1 ? "" : "s");
    value = require_kind(evaluator, value, SEQUENCE_KINDS, subject);
    Operand length = get_length(evaluator, value);
    CHECK(evaluator,
          graph_apply(evaluator->graph, OP_NOT_EQUAL, length, make_constant(shape->count)),
          MDP_INVALID_PROGRAM, compilation_format(compilation, "%s; got {}", subject), length);
    for (int32_t i = 0; i < shape->count; i++) {
        flatten_value(evaluator, get_item(evaluator, value, i), &shape->items[i],
                      compilation_format(compilation, "%s[%d]", name, i), scalars);
    }
}

Value unflatten_value(Evaluator *evaluator, const mdp_value *shape, const Value *scalars) {
    if (!has_items(shape)) {
        return scalars[(int32_t)shape->number];
    }
    Value list = create_list(evaluator, VALUE_LIST);
    for (int32_t i = 0; i < shape->count; i++) {
        append_item(evaluator, list.list, unflatten_value(evaluator, &shape->items[i], scalars));
    }
    return list;
}
