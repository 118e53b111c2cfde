#include "api/parsers/json/tokens.h"

#include "api/base/decimal.h"

bool token_to_element(const Token *token, ElementType type, double *value) {
    *value = token->number;
    if (type == ELEMENT_NUMBER) {
        return token->kind == TOKEN_STRING
                   ? decimal_parse_non_finite(token->text, token->length, value) ||
                         decimal_parse_fraction(token->text, token->length, value)
                   : token->kind == TOKEN_NUMBER || token->kind == TOKEN_NULL;
    }
    return (token->kind == TOKEN_NUMBER ||
            (token->kind == TOKEN_BOOLEAN && type == ELEMENT_BOOLEAN)) &&
           element_is_valid(type, *value);
}

bool token_to_name(const Token *token, Name *name) {
    if (token->kind == TOKEN_STRING) {
        *name = (Name){token->text, token->length, 0};
        return true;
    }
    *name = (Name){.number = token->number};
    return token->kind == TOKEN_NUMBER && element_is_valid(ELEMENT_NAME, token->number);
}

ShortString token_format(const Token *token) {
    if (token->kind == TOKEN_STRING) {
        return name_format((Name){token->text, token->length, 0});
    }
    if (token->kind == TOKEN_ARRAY || token->kind == TOKEN_OBJECT) {
        return short_string_format(token->kind == TOKEN_ARRAY ? "a list" : "an object");
    }
    return short_string_format("%.*s", (int)(token->length < 40 ? token->length : 40), token->text);
}
