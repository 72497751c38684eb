// XXH64 against xxHash 0.8.1, at lengths around its word, its lane and its stripe.
#include "tests/c/support/check.h"

static const uint64_t SEED = 0xFEDCBA9876543210;

// Of `patterned_bytes`.
static const struct {
  int size;
  uint64_t unseeded;
  uint64_t seeded;
} VECTORS[] = {
    {0, 0xEF46DB3751D8E999, 0x7CC8DF76DB892F66},   {1, 0xE934A84ADB052768, 0x8E7BBF7AEEEBDF90},
    {3, 0xA9CF36B41F9E7D09, 0x3AECEC0CABEBC6B6},   {4, 0x435F59A33B7EB3D1, 0x83649D9595D28327},
    {5, 0x75EF30AEAC8470BA, 0x204818B80E0B65C3},   {7, 0x651C1BB8102D53EA, 0xC2EC935D63F47B56},
    {8, 0x538CAC3B18F9EF8E, 0xAC66AF0DAEE71A3A},   {9, 0x8205BFAA3589D37E, 0x306FBD79202AE4A1},
    {12, 0x52B6AFE426C692FF, 0x131AE373A0DCE26E},  {31, 0x4071DD1310FA5DA9, 0xF64C04D839536105},
    {32, 0x13EE8A64346F0691, 0x4E5FE48E825B219B},  {33, 0xF75619499E2E2E99, 0xF589F676952519AE},
    {63, 0x63A89BD4F10C9D1E, 0x95CB7362F50D0EAC},  {64, 0xFB24D94DE825912F, 0x29D46B086E2F3C1C},
    {111, 0x8EEEC93610C36656, 0x492D5E14401952A2}, {1000, 0x8420ADDB9882CC1B, 0x368D5B376352E12C},
};

int main(void) {
  for (size_t i = 0; i < sizeof VECTORS / sizeof VECTORS[0]; i++) {
    const int size = VECTORS[i].size;
    begin_case("the hash of %d bytes", size);
    const uint8_t *bytes = patterned_bytes(size);
    CHECK(wt_hash(bytes, size, 0) == VECTORS[i].unseeded);
    CHECK(wt_hash(bytes, size, SEED) == VECTORS[i].seeded);
  }
  begin_case("the hash of bytes that are not aligned");
  const char *text = copy_of("-abc", 4);
  CHECK(wt_hash(text + 1, 3, 0) == 0x44BC2CF5AD770999);
}
