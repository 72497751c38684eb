// Antialiased resizing that gives the same bytes as Pillow's, on which timm's models were trained and measured: across,
// then down, in fixed point, rounding to bytes after each.
#include "runtime/executor.h"
#include "train/samples.h"

#include <math.h>
#include <stdlib.h>

enum {
  FRACTION_BITS = 22,
  LARGEST_SIDE = 65535,
  MOST_PIXELS = 1 << 28
};

// For each kept output position: its first source position, the number of taps, then their weights.
typedef struct {
  int outputs;
  int stride;
  int32_t *table;
} filter_bank;

struct wt_resizer {
  const wt_executor *executor;
  const uint8_t *pixels;
  int width;
  int height;
  int channels;
  int backdrop; // the shade of grey under what is transparent
  filter_bank across;
  filter_bank down;
  uint8_t *narrowed; // [height][across.outputs][3]
  uint8_t *result;
  int rows_per_tile;
  wt_job job;
};

static double filter(double x, bool bicubic) {
  x = fabs(x);
  if (!bicubic) {
    return fmax(0, 1 - x);
  }
  if (x < 1) {
    return (1.5 * x - 2.5) * x * x + 1;
  }
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

// Filters that take `source` positions to `resized`, leaving out `margin` of those at each end.
static bool make_bank(filter_bank *bank, int source, int resized, int margin, bool bicubic, wt_status *status) {
  const double scale = (double)source / resized;
  const double spread = fmax(scale, 1);
  const double reach = (bicubic ? 2 : 1) * spread;
  bank->outputs = resized - 2 * margin;
  bank->stride = 2 + 2 * (int)ceil(reach) + 1;
  bank->table = wt_allocate((double)bank->outputs * bank->stride * sizeof(int32_t), "a photo", status);
  for (int i = 0; bank->table && i < bank->outputs; i++) {
    const double centre = (i + margin + 0.5) * scale;
    const int first = wt_max((int)(centre - reach + 0.5), 0);
    const int taps = wt_min((int)(centre + reach + 0.5), source) - first;
    double total = 0;
    for (int t = 0; t < taps; t++) {
      total += filter((first + t - centre + 0.5) / spread, bicubic);
    }
    int32_t *entry = bank->table + i * bank->stride;
    entry[0] = first;
    entry[1] = taps;
    for (int t = 0; t < taps; t++) {
      entry[2 + t] =
          (int32_t)round(filter((first + t - centre + 0.5) / spread, bicubic) / total * (1 << FRACTION_BITS));
    }
  }
  return bank->table != NULL;
}

// One RGB pixel, from source pixels that lie `step` bytes apart.
static inline void filter_pixel(uint8_t *out, const uint8_t *in, int step, const int32_t *entry) {
  int32_t red = 1 << (FRACTION_BITS - 1);
  int32_t green = red;
  int32_t blue = red;
  in += entry[0] * step;
  for (int t = 0; t < entry[1]; t++, in += step) {
    red += in[0] * entry[2 + t];
    green += in[1] * entry[2 + t];
    blue += in[2] * entry[2 + t];
  }
  out[0] = wt_clamp(red >> FRACTION_BITS, 0, 255);
  out[1] = wt_clamp(green >> FRACTION_BITS, 0, 255);
  out[2] = wt_clamp(blue >> FRACTION_BITS, 0, 255);
}

// In order of preference. A drawing in white, black and grey at once still shows against the last two.
static const int BACKDROPS[] = {255, 0, 128, 64, 192};

enum {
  BACKDROP_COUNT = sizeof BACKDROPS / sizeof *BACKDROPS,
  CLEAR_CONTRAST = 96,
  FAINT_ONE_IN = 20 // a backdrop will do if it hides no more of the outline than this
};

typedef struct {
  double length;
  double hidden[BACKDROP_COUNT];
} outline;

// Two neighbours of unlike opacity are a piece of the outline, in the colour of the more opaque.
static void trace(outline *traced, const uint8_t *a, const uint8_t *b, int channels) {
  const int alpha = channels - 1;
  const uint8_t *ink = a[alpha] > b[alpha] ? a : b;
  const double length = abs(a[alpha] - b[alpha]);
  traced->length += length;
  for (int i = 0; i < BACKDROP_COUNT; i++) {
    int contrast = 0;
    for (int c = 0; c < alpha; c++) {
      contrast = wt_max(contrast, abs(ink[c] - BACKDROPS[i]));
    }
    const double faintness = (double)wt_max(0, CLEAR_CONTRAST - contrast) / CLEAR_CONTRAST;
    traced->hidden[i] += length * faintness * faintness;
  }
}

static int choose_backdrop(const uint8_t *pixel, int width, int height, int channels) {
  const int alpha = channels - 1;
  outline traced = {0};
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++, pixel += channels) {
      const uint8_t *left = x > 0 ? pixel - channels : pixel;
      const uint8_t *above = y > 0 ? pixel - width * channels : pixel;
      if (left[alpha] != pixel[alpha] || above[alpha] != pixel[alpha]) {
        trace(&traced, pixel, left, channels);
        trace(&traced, pixel, above, channels);
      }
    }
  }
  int best = 0;
  for (int i = 1; i < BACKDROP_COUNT && traced.hidden[best] * FAINT_ONE_IN > traced.length; i++) {
    best = traced.hidden[i] < traced.hidden[best] ? i : best;
  }
  return BACKDROPS[best];
}

static void to_rgb(uint8_t *out, const uint8_t *in, int width, int channels, unsigned backdrop) {
  const int colour_step = channels >= 3 ? 1 : 0;
  for (int x = 0; x < width; x++, in += channels, out += 3) {
    const unsigned opacity = channels % 2 == 0 ? in[channels - 1] : 255;
    for (int c = 0; c < 3; c++) {
      const unsigned level = in[c * colour_step];
      out[c] = opacity == 255 ? level : (level * opacity + backdrop * (255 - opacity) + 127) / 255;
    }
  }
}

static void narrow_rows(void *context, int tile, float *scratch) {
  const wt_resizer *resizer = context;
  const filter_bank *bank = &resizer->across;
  const wt_range rows = wt_piece(tile, resizer->rows_per_tile, resizer->height);
  uint8_t *rgb = (uint8_t *)scratch;
  for (int y = rows.first; y < rows.first + rows.count; y++) {
    to_rgb(rgb, resizer->pixels + y * resizer->width * resizer->channels, resizer->width, resizer->channels,
           resizer->backdrop);
    for (int x = 0; x < bank->outputs; x++) {
      filter_pixel(resizer->narrowed + (y * bank->outputs + x) * 3, rgb, 3, bank->table + x * bank->stride);
    }
  }
}

static void shorten_row(void *context, int y, float *scratch) {
  const wt_resizer *resizer = context;
  const int row_bytes = resizer->across.outputs * 3;
  for (int at = 0; at < row_bytes; at += 3) {
    filter_pixel(resizer->result + y * row_bytes + at, resizer->narrowed + at, row_bytes,
                 resizer->down.table + y * resizer->down.stride);
  }
}

static int resized_side(int side, const wt_resizer *resizer, const wt_image_options *options) {
  if (options->keep_edges) {
    return wt_max(1, (int)round((double)options->size * side / wt_max(resizer->width, resizer->height)));
  }
  if (options->stretch) {
    return options->resize_to;
  }
  return (int)((double)options->resize_to * side / wt_min(resizer->width, resizer->height));
}

// No crop reaches the ends of a panorama, so they are not kept. An even margin leaves the centre crop where it was.
static int margin_of(int resized, const wt_image_options *options) {
  return wt_max(0, resized - options->resize_to * 3 / 2) / 4 * 2;
}

static bool prepare(wt_resizer *resizer, wt_column *images, wt_status *status) {
  const wt_image_options *options = &images->image;
  const int width = resized_side(resizer->width, resizer, options);
  const int height = resized_side(resizer->height, resizer, options);
  if (!make_bank(&resizer->across, resizer->width, width, margin_of(width, options), options->bicubic, status) ||
      !make_bank(&resizer->down, resizer->height, height, margin_of(height, options), options->bicubic, status)) {
    return false;
  }
  resizer->narrowed = wt_allocate_tensor(3.0 * resizer->height * resizer->across.outputs, "a photo", status);
  if (!resizer->narrowed) {
    return false;
  }
  const int size = resizer->across.outputs * resizer->down.outputs * 3;
  resizer->result = wt_column_append_photo(images, size, resizer->across.outputs, status);
  if (!resizer->result) {
    return false;
  }
  resizer->rows_per_tile = wt_max(1, WT_TILE_ELEMENTS / wt_max(resizer->width, resizer->across.outputs));
  resizer->job = (wt_job){narrow_rows, resizer, wt_divide_up(resizer->height, resizer->rows_per_tile), 0};
  return true;
}

wt_resizer *wt_resizer_create(wt_column *images, const uint8_t *pixels, int width, int height, int channels,
                              wt_executor *executor, wt_status *status) {
  if (wt_min(width, height) < 1 || wt_max(width, height) > LARGEST_SIDE || (double)width * height > MOST_PIXELS ||
      channels < 1 || channels > 4) {
    wt_fail(status, WT_INVALID_ARGUMENT,
            "A photo of %d x %d with %d channels cannot be used: sides run from 1 to %d, and channels from 1 to 4.",
            width, height, channels, LARGEST_SIDE);
    return NULL;
  }
  wt_resizer *resizer = wt_allocate(sizeof *resizer, "a photo", status);
  if (!resizer) {
    return NULL;
  }
  *resizer =
      (wt_resizer){.executor = executor, .pixels = pixels, .width = width, .height = height, .channels = channels};
  const bool has_alpha = channels % 2 == 0;
  resizer->backdrop = has_alpha && images->image.contrast ? choose_backdrop(pixels, width, height, channels) : 255;
  if (!prepare(resizer, images, status)) {
    wt_resizer_destroy(resizer);
    return NULL;
  }
  return resizer;
}

wt_outcome wt_resizer_advance(wt_resizer *resizer, double deadline) {
  const wt_outcome outcome = wt_executor_run(resizer->executor, &resizer->job, deadline);
  if (outcome != WT_DONE || resizer->job.run == shorten_row) {
    return outcome;
  }
  resizer->job = (wt_job){shorten_row, resizer, resizer->down.outputs, 0};
  return wt_executor_run(resizer->executor, &resizer->job, deadline);
}

void wt_resizer_destroy(wt_resizer *resizer) {
  if (resizer) {
    free(resizer->across.table);
    free(resizer->down.table);
    free(resizer->narrowed);
  }
  free(resizer);
}
