# The four wasm builds of the C core, each compact, whole, and whole with the GPU backend.

CORE_SOURCES := $(call find,src,*.c)
KERNEL_SOURCES := $(wildcard kernels_simd/*.c)
C_SOURCES := $(KERNEL_SOURCES) $(CORE_SOURCES)

NARROW_SOURCES := $(wildcard kernels_simd/quantize*.c) kernels_simd/halves.c kernels_simd/weight_types.c \
  kernels_simd/gemm_narrow.c src/backend/conversion.c src/backend/cpu/dense_decoding.c

GPU_SOURCES := src/backend/gpu/% src/backend/program_device.c src/train/device.c
CPU_SOURCES := $(filter-out $(GPU_SOURCES),$(C_SOURCES))

# A page whose model needs none of these downloads the compact core: some kinds of layer, narrow weights, and what only
# tasks call.
LARGE_OPS := attention% group_norm.c position_embedding.c recurrent.c rotary.c swiglu.c whole_batch.c
LARGE_MODEL_SOURCES := $(addprefix src/ops/,$(LARGE_OPS)) $(addprefix src/backend/cpu/,$(LARGE_OPS)) \
  $(addprefix src/train/,decoder.c image.c merger.c resizer.c sound_%) $(NARROW_SOURCES)
COMPACT_SOURCES := $(filter-out $(LARGE_MODEL_SOURCES),$(CPU_SOURCES))

# Contraction would let the compiler choose where to round, and results must not depend on its choices.
C_FLAGS := -std=c11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror -ffp-contract=off -Isrc -I.

BUILDS := simd relaxed simd-threads relaxed-threads
FEATURES.simd := -msimd128 -mbulk-memory -mnontrapping-fptoint
FEATURES.relaxed := $(FEATURES.simd) -mrelaxed-simd
FEATURES.simd-threads := $(FEATURES.simd) -matomics -sSHARED_MEMORY
FEATURES.relaxed-threads := $(FEATURES.simd-threads) -mrelaxed-simd

# Only the kernels are worth their bytes in speed. Unrolling makes them spill registers. What only describes and plans
# work is made as small as can be.
SMALLEST_SOURCES := src/binding.c src/base/status.c src/checkpoint/% src/distributed/% src/graph/% src/ops/% \
  $(addprefix src/backend/,backend.c program.c store.c timing.c cpu/self_test.c) $(GPU_SOURCES) \
  $(filter-out $(addprefix src/train/,batch.c image.c resizer.c sample_check.c sampler.c samples.c),$(wildcard src/train/*.c))
OPTIMIZE = $(if $(filter kernels_simd/%,$<),-O3 -fno-unroll-loops,$(if $(filter $(SMALLEST_SOURCES),$<),-Oz -flto,-Os))

# Skips compiling libc++, OpenGL and OpenAL on the first link.
ONLY_LIBC := -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0

# Only the functions that the worker names are exported, so that the linker can drop the others.
EXPORT_FLAGS := $(patsubst %,-Xlinker --export-if-defined=%,$(sort $(shell grep -rhoE '\bwt_\w+' js/worker)))

# The bare format is the linker's own output: no JavaScript glue, and none of Emscripten's own passes.
# An undefined symbol fails the link unless it is declared with the import_module and import_name attributes.
BARE_LINK_FLAGS := -O1 --oformat=bare -Wno-experimental --no-entry $(ONLY_LIBC) \
  -sASSERTIONS=0 -sFILESYSTEM=0 -sABORTING_MALLOC=0 \
  -sIMPORTED_MEMORY -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=2MB -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=256KB \
  -Wl,--export=__wasm_call_ctors,--export=_emscripten_stack_restore
LINK_FLAGS := $(BARE_LINK_FLAGS) -Wl,--wrap=vfprintf $(EXPORT_FLAGS) \
  $(if $(PROFILE),--profiling-funcs,-Xlinker --strip-all -Xlinker --compress-relocations)

# Only passes that leave arithmetic where it is: wasm-opt's -O levels would inline and reorder the microkernels.
WASM_OPT = $(shell $(CACHE)/bin/em-config BINARYEN_ROOT)/bin/wasm-opt
SHRINK := --low-memory-unused --optimize-added-constants-propagate --dae --remove-unused-brs --remove-unused-names \
  --precompute --merge-blocks --coalesce-locals --rse --reorder-locals --vacuum --duplicate-function-elimination \
  --remove-unused-module-elements --strip-target-features $(if $(PROFILE),--debuginfo)

# Switching PROFILE, or another list of exports, replaces this file, which relinks.
MODE := build/mode-$(firstword $(shell echo '$(LINK_FLAGS)' | cksum))
$(MODE):
	@mkdir -p $(@D) && rm -f build/mode-* && touch $@

define link_wasm
@mkdir -p $(@D)
@echo "link $@"
@$(EMCC) $(FEATURES.$(patsubst %-gpu,%,$(basename $(@F)))) $(LINK_FLAGS) $(filter %.o,$^) -o $@
@$(WASM_OPT) $(SHRINK) $@ -o $@
endef

define wasm_build
build/objects/$1/%.o: %.c scripts/make/wasm.mk | $(EMCC)
	@mkdir -p $$(@D)
	@echo "compile $1 $$<"
	@$(EMCC) $(C_FLAGS) $(FEATURES.$1) $$(OPTIMIZE) -fvisibility=hidden -DNDEBUG -MMD -MP -c $$< -o $$@

build/wasm/$1-gpu.wasm: $(C_SOURCES:%.c=build/objects/$1/%.o) $(call folders,$(C_SOURCES)) $(MODE)
	$$(link_wasm)

build/wasm/$1.wasm: $(CPU_SOURCES:%.c=build/objects/$1/%.o) $(call folders,$(C_SOURCES)) $(MODE)
	$$(link_wasm)

build/compact/$1.wasm: $(COMPACT_SOURCES:%.c=build/objects/$1/%.o) $(call folders,$(C_SOURCES)) $(MODE)
	$$(link_wasm)
endef
$(foreach build,$(BUILDS),$(eval $(call wasm_build,$(build))))

WASM := $(BUILDS:%=build/wasm/%.wasm) $(BUILDS:%=build/wasm/%-gpu.wasm)

.PHONY: wasm
wasm: $(WASM)

-include $(call find,build/objects,*.d)
