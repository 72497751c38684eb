#include "base/status.h"

#include <string.h>

static const char TEMPORARY[] = "_temp";

static bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

// An id is a word, a hyphen and a number. Returns its length, without any "_temp", or 0 if the segment is none.
static size_t id_length(const char *segment, size_t length) {
  const size_t suffix = sizeof TEMPORARY - 1;
  if (length > suffix && memcmp(segment + length - suffix, TEMPORARY, suffix) == 0) {
    length -= suffix;
  }
  size_t word = 0;
  while (word < length && segment[word] != '-') {
    word++;
  }
  if (word == 0 || word + 1 >= length) {
    return 0;
  }
  for (size_t i = word + 1; i < length; i++) {
    if (!is_digit(segment[i])) {
      return 0;
    }
  }
  return length;
}

bool wt_checkpoint_parse_prefix(const char *prefix, wt_checkpoint_name *name, wt_status *status) {
  size_t end = strlen(prefix);
  if (end >= WT_MAX_KEY) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "A checkpoint prefix may have %d bytes at most.", WT_MAX_KEY - 1);
  }
  // The last id wins, since a folder may itself be called "run-2".
  while (end > 0) {
    size_t start = end;
    while (start > 0 && prefix[start - 1] != '/') {
      start--;
    }
    const size_t folder_length = start > 0 ? start - 1 : 0;
    const size_t length = id_length(prefix + start, end - start);
    if (length > 0) {
      memset(name, 0, sizeof *name);
      memcpy(name->folder, prefix, folder_length);
      memcpy(name->id, prefix + start, length);
      return true;
    }
    end = folder_length;
  }
  return wt_fail(status, WT_NOT_FOUND, "The prefix \"%s\" holds no checkpoint id such as \"ckpt-7\".", prefix);
}
