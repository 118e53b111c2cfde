/* A recursive-descent parser, from text to a syntax tree. */
#pragma once

#include "core/program/syntax/ast.h"

Module parse_module(Compilation *compilation, const char *text, size_t length);
/* Parses a text that is one expression. */
const Expression *parse_rule(Compilation *compilation, const char *text);
