#include "api/parsers/csv/diagnosis.h"

#include "api/parsers/csv/header.h"

#include <stdcountof.h>

static const char MATLAB_HINT[] =
    "It is a MATLAB or Octave data file (.mat). Load it there and send P and R with the client in "
    "api/clients, or write them as JSON with jsonencode; in Python, read it with scipy.io.loadmat "
    "and save it with numpy.savez.";
static const char UTF16_HINT[] = "It is UTF-16: save it as UTF-8.";

static const struct {
    const char *signature, *hint;
} BINARY_FORMATS[] = {
    {"\x1F\x8B", "It is compressed: send it with Content-Encoding: gzip."},
    {"PK\x03\x04", "It is a zip archive. Send an npz file with Content-Type: application/x-npz, "
                   "and save a spreadsheet as CSV."},
    {"\xD0\xCF\x11\xE0", "It is an Excel workbook (.xls): save the sheet as \"CSV UTF-8\"."},
    {"\xFF\xFE", UTF16_HINT},
    {"\xFE\xFF", UTF16_HINT},
    {"\x93NUMPY", "It is a single array: save the fields together with numpy.savez."},
    {"MATLAB 5.0 MAT-file", MATLAB_HINT},
    {"MATLAB 7.3 MAT-file", MATLAB_HINT},
    {"Octave-1-", MATLAB_HINT},
    {"\x89HDF", "It is an HDF5 file: load its arrays and save them with numpy.savez."},
    {"PAR1\x15", "It is a Parquet file: save the table as CSV."},
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *diagnose_binary_format(const char *bytes) {
    for (size_t i = 0; *bytes != '{' && i < countof(BINARY_FORMATS); i++) {
        if (starts_with(bytes, BINARY_FORMATS[i].signature)) {
            return BINARY_FORMATS[i].hint;
        }
    }
    return nullptr;
}

/* Returns the number of space-separated words on the line if it has only `characters`, or 0. */
static size_t count_words(const char *line, const char *characters) {
    size_t count = 0;
    for (size_t length; (length = strspn(line, characters)) > 0; count++) {
        line += length + strspn(line + length, " \t");
    }
    return *line == '\r' || *line == '\n' || *line == '\0' ? count : 0;
}

/* PRISM starts with the counts of states, choices and transitions, and Storm with the model type.
 */
static bool is_explicit_transition_file(const char *text) {
    size_t length = strcspn(text, "\r\n");
    const char *second_line = skip_whitespace(text + length);
    size_t word_count = count_words(text, "0123456789");
    bool has_type =
        length <= strlen("dtmc") && (starts_with(text, "mdp") || starts_with(text, "dtmc"));
    bool has_counts = (word_count == 2 || word_count == 3) && starts_with(second_line, "0 ") &&
                      count_words(second_line, "0123456789.eE-") != word_count;
    return has_type || has_counts || starts_with(text, "# Transitions");
}

const char *diagnose_text_format(const char *text) {
    text = skip_whitespace(text);
    if (*text == '{') {
        return "It looks like JSON: send it as application/json.";
    }
    if (starts_with(text, "# Created by Octave")) {
        return MATLAB_HINT;
    }
    if (is_explicit_transition_file(text)) {
        return "It looks like a PRISM or Storm transition file (.tra). Convert it to CSV: replace "
               "the spaces with commas, and the first line with state,action,next,probability (add "
               ",note if rows end in a label). A Markov chain's rows need a constant action as "
               "their second cell. Give its rewards as the table `rewards`.";
    }
    if (csv_find_header(text, &(ColumnOptions){}, " ", &(CsvHeader){})) {
        return "It looks like a table whose cells are separated by spaces. Separate them with "
               "commas or tabs, and send it as Content-Type: text/csv (on the command line, "
               "--format csv).";
    }
    if (count_words(text, "0123456789.eE+-") > 1) {
        return "It looks like a text file of numbers, as numpy.savetxt writes it, which does not "
               "say what they are. If it is a matrix, save P and R with numpy.savez. If each row "
               "is a transition, separate the cells with commas, add a line of titles and send it "
               "as text/csv.";
    }
    return nullptr;
}
