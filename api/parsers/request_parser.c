#include "api/parsers/request_parser.h"

#include "api/document/normalization.h"
#include "api/parsers/csv/csv.h"
#include "api/parsers/csv/diagnosis.h"
#include "api/parsers/csv/header.h"
#include "api/parsers/gzip.h"
#include "api/parsers/json/object.h"
#include "api/parsers/npz/npz.h"
#include "api/parsers/query.h"

/* Reports a body that was sent as JSON, but is a table or another known format. */
static bool check_not_table(const char *text, ErrorList *errors) {
    const char *hint =
        csv_find_header(text, &(ColumnOptions){}, CSV_DELIMITERS, &(CsvHeader){})
            ? "It looks like a CSV table: send it with Content-Type: text/csv and curl's "
              "--data-binary. On the command line, name the file .csv or add --format csv."
            : diagnose_text_format(text);
    return !hint || errors_add(errors, ERROR_MALFORMED_BODY,
                               (ErrorLocation){.line = 1 + errors->lines_before, .column = 1},
                               "The body is not JSON. %s", hint);
}

static bool read_json(const char *text, size_t length, int max_depth, Document *document,
                      ErrorList *errors) {
    Scanner scanner = scanner_start(document->context, text, length, max_depth, errors);
    bool valid = false;
    char first = scanner_peek(&scanner);
    if (first == '{') {
        valid = json_read_document(&scanner, document);
        valid = !scanner.failed && scanner_finish(&scanner) && valid;
    } else if (first == '[' ? scanner_skip_value(&scanner) : check_not_table(text, errors)) {
        scanner.at = skip_whitespace(text);
        scanner_report_syntax_error(&scanner,
                                    "a request object in { } (send a table as Content-Type: "
                                    "text/csv, and a file with curl's --data-binary @FILE)");
    }
    scanner_free(&scanner);
    return valid;
}

/* With one of these fields, the query or the command line may hold the whole request. */
static bool has_model_in_query(const ApiRequest *request) {
    for (size_t i = 0; i < request->option_count; i++) {
        unsigned forms = find_field_rule(request->options[i].name)->forms;
        if (forms != 0 && (forms & (forms - 1)) == 0) {
            return true;
        }
    }
    return false;
}

static bool read_program(const char *text, size_t length, Document *document, ErrorList *errors) {
    Field *field = document_replace_field(document, "program", errors);
    RETURN_UNLESS(field);
    CHECK_ALLOCATION(errors, field_reserve_json(document, field, length));
    field->json = json_stringn_nocheck(text, length);
    return field->json || errors_set_out_of_memory(errors);
}

static bool read_body(const ApiRequest *request, const char *text, size_t length,
                      Document *document, ErrorList *errors) {
    static const char *const FORMAT_NAMES[] = {[API_JSON] = "JSON",
                                               [API_CSV] = "CSV",
                                               [API_NPZ] = "an npz file",
                                               [API_PROGRAM] = "a program"};
    if (length == 0 && has_model_in_query(request)) {
        return true;
    }
    const char *hint = request->format == API_NPZ && *text == 'P' && text[1] == 'K'
                           ? nullptr
                           : diagnose_binary_format(text);
    if (hint) {
        ErrorLocation start = {.line = 1 + request->lines_before, .column = 1};
        return errors_add(errors, ERROR_MALFORMED_BODY, start, "The body is not %s. %s",
                          FORMAT_NAMES[request->format], hint);
    }
    if (request->format == API_NPZ) {
        return npz_read_document(text, length, request->limits.max_body, document, errors);
    }
    if (request->format == API_CSV) {
        Field *field = document_replace_field(document, "transitions", errors);
        return field && csv_read_table(text, length, true, document, field, errors);
    }
    size_t bom_length = measure_bom(text);
    if (request->format == API_PROGRAM) {
        return read_program(text + bom_length, length - bom_length, document, errors);
    }
    return read_json(text + bom_length, length - bom_length, request->limits.max_depth, document,
                     errors);
}

/* Moves the field `columns` to *mapping, and empties the document. */
static void take_column_mapping(Document *document, Field *mapping) {
    Field *field = document_find_field(document, "columns");
    *mapping = (Field){.json = field->json, .reserved_bytes = field->reserved_bytes};
    field->json = nullptr;
    field->reserved_bytes = 0;
    document_free(document);
    document->columns = unwrap_singleton(mapping->json);
}

/* `columns` determines how tables are parsed, so it is read first if the query has it. If the body
 * has it, the body is parsed again. */
static bool read_body_with_columns(const ApiRequest *request, const char *text, size_t length,
                                   Document *document, Field *mapping, ErrorList *errors) {
    RETURN_UNLESS(query_read(request, "columns", document, errors));
    if (!document_find_field(document, "columns")) {
        document_free(document);
        bool valid = read_body(request, text, length, document, errors);
        const Field *columns = document_find_field(document, "columns");
        bool is_malformed = errors->count > 0 && (errors->code == ERROR_MALFORMED_BODY ||
                                                  errors->code == ERROR_TOO_LARGE);
        if (!columns || !columns->json || is_malformed || errors->stopped ||
            errors->out_of_memory) {
            return valid;
        }
        errors_free(errors);
    }
    RETURN_UNLESS(check_column_mapping(
        unwrap_singleton(document_find_field(document, "columns")->json), errors));
    take_column_mapping(document, mapping);
    return read_body(request, text, length, document, errors);
}

// NOLINTNEXTLINE(misc-no-recursion): documents nest one level
static bool normalize_tables(const Document *document, ErrorList *errors) {
    for (const Field *field = document->fields; field < document->fields + document->count;
         field++) {
        Table *table = field->table;
        RETURN_UNLESS(!table || table->source == TABLE_GYMNASIUM ||
                      table_normalize_names(table, errors));
        for (size_t i = 0; i < field->item_count; i++) {
            RETURN_UNLESS(normalize_tables(&field->items[i], errors));
        }
    }
    return true;
}

bool parse_request(const mdp_context *context, const ApiRequest *request, Document *document,
                   ErrorList *errors) {
    *document = (Document){.context = context, .is_legacy = request->reader_version == 1};
    const char *text = request->body ? request->body : "";
    char *owned = request->keep_body ? nullptr : request->body;
    size_t length = request->length;
    bool valid = true;
    if (request->gzip) {
        Buffer inflated;
        valid = gzip_inflate(context, text, length, request->limits.max_body, &inflated, errors);
        mdp_free(owned);
        text = owned = inflated.data;
        length = inflated.length;
    }
    Field mapping = {};
    valid = valid && read_body_with_columns(request, text, length, document, &mapping, errors);
    mdp_free(owned);
    valid = valid && query_read(request, nullptr, document, errors);
    field_clear(document, &mapping);
    document->columns = nullptr;
    return valid && (document->is_legacy || normalize_tables(document, errors));
}
