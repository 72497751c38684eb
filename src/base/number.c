#include "base/status.h"

#include <stdio.h>

// Weak, since the binding leaves this to JavaScript.
__attribute__((weak)) wt_number_text wt_number_describe(double value) {
  wt_number_text result;
  snprintf(result.text, sizeof result.text, "%.9g", value);
  return result;
}
