#include "api/parsers/gzip.h"

#include "api/base/text.h"

#define ZLIB_CONST
#include <zlib.h>

constexpr int GZIP_WINDOW = MAX_WBITS + 16; /* windowBits that selects the gzip format */
constexpr int MIN_CHUNK_BYTES = 1 << 14;
constexpr int MAX_CHUNK_BYTES = 1 << 20;

static bool inflate_members(z_stream *stream, const Bytef *end, size_t max_body, Buffer *out,
                            ErrorList *errors) {
    int status = Z_OK;
    while (status != Z_STREAM_END || stream->next_in < end) {
        /* A gzip file may have several concatenated members. */
        if (status == Z_STREAM_END) {
            inflateReset(stream);
        }
        size_t capacity = min_size(MAX_CHUNK_BYTES, out->length + MIN_CHUNK_BYTES);
        stream->next_out = (Bytef *)buffer_reserve(out, capacity);
        stream->avail_out = (uInt)capacity;
        stream->avail_in = (uInt)min_size(MAX_CHUNK_BYTES, (size_t)(end - stream->next_in));
        status = stream->next_out ? inflate(stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        if (status == Z_MEM_ERROR) {
            return errors_set_out_of_memory(errors);
        }
        if (status != Z_OK && status != Z_STREAM_END) {
            return errors_add(errors, ERROR_MALFORMED_BODY, (ErrorLocation){},
                              "The body is not whole gzip data (%s). Send it with curl's "
                              "--data-binary, or leave out Content-Encoding if it is plain.",
                              stream->msg ? stream->msg : "it ends too soon");
        }
        buffer_advance(out, capacity - stream->avail_out);
        if (max_body > 0 && out->length > max_body) {
            return errors_add(
                errors, ERROR_TOO_LARGE, (ErrorLocation){},
                "The body inflates to more than %zu bytes, the limit set by --max-body.", max_body);
        }
        if (mdp_should_stop(out->context, (capacity - stream->avail_out) / sizeof(double) + 1)) {
            return errors_set_stopped(errors);
        }
    }
    return true;
}

bool gzip_inflate(const mdp_context *context, const char *bytes, size_t length, size_t max_body,
                  Buffer *out, ErrorList *errors) {
    *out = (Buffer){.context = context};
    z_stream stream = {.next_in = (const Bytef *)bytes};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK) {
        return errors_set_out_of_memory(errors);
    }
    bool inflated = inflate_members(&stream, stream.next_in + length, max_body, out, errors);
    inflateEnd(&stream);
    if (!inflated) {
        buffer_free(out);
    }
    return inflated;
}
