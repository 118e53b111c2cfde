/* Converts JSON tokens to array elements. */
#pragma once

#include "api/document/array.h"
#include "api/parsers/json/scanner.h"

/* Each returns false if the token has no such representation. */
bool token_to_element(const Token *token, ElementType type, double *value);
bool token_to_name(const Token *token, Name *name);
/* For error messages: the token's text, or its type if it is an array or an object. */
ShortString token_format(const Token *token);
