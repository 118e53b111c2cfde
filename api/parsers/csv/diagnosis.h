/* Recognizes files of other formats, to tell the user what they sent and how to convert it. */
#pragma once

/* Each returns complete sentences, or nullptr if it does not recognize the NUL-terminated bytes. */
const char *diagnose_binary_format(const char *bytes);
/* For text that is neither a JSON object nor CSV with a header. */
const char *diagnose_text_format(const char *text);
