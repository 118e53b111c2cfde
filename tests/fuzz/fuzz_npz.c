/* Fuzzes npz and gzip. Checksums would reject nearly every mutation, so any other input is a list
 * of members, "name=bytes||name=bytes", which is zipped here. */
#include "tests/fuzz/harness.h"

#include <zip.h>

static void add_members(zip_t *archive, const char *at, const char *end) {
    for (const char *equals; at < end && (equals = memchr(at, '=', (size_t)(end - at)));) {
        const char *stop = memmem(equals, (size_t)(end - equals), "||", 2);
        stop = stop ? stop : end;
        zip_source_t *bytes =
            zip_source_buffer(archive, equals + 1, (size_t)(stop - equals - 1), 0);
        ShortString name = short_string_format("%.*s.npy", (int)(equals - at), at);
        zip_int64_t index = zip_file_add(archive, name.text, bytes, 0);
        if (index < 0) {
            zip_source_free(bytes);
        } else {
            zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0);
        }
        at = stop == end ? end : stop + 2;
    }
}

static ApiRequest create_zip_request(const char *members, size_t size) {
    static char bytes[1 << 20];
    zip_source_t *file = zip_source_buffer_create(nullptr, 0, 0, nullptr);
    zip_source_keep(file);
    zip_t *archive = zip_open_from_source(file, ZIP_TRUNCATE, nullptr);
    add_members(archive, members, members + size);
    REQUIRE(zip_close(archive) == 0);
    zip_int64_t length = 0;
    if (zip_source_open(file) == 0) {
        length = zip_source_read(file, bytes, sizeof bytes);
        zip_source_close(file);
    }
    zip_source_free(file);
    return create_fuzz_request(API_NPZ, bytes, (size_t)length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool is_zip = size >= 2 && memcmp(data, "PK", 2) == 0;
    bool is_gzip = size >= 1 && *data == 0x1F;
    ApiRequest request = is_zip || is_gzip
                             ? create_fuzz_request(is_zip ? API_NPZ : API_JSON, data, size)
                             : create_zip_request((const char *)data, size);
    request.gzip = is_gzip;
    fuzz_model(&request);
    mdp_free(request.body);
    return 0;
}
