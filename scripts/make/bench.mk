# Speed and accuracy figures. ARGS picks modules of bench/speed/ or bench/accuracy/ by a part of their name.

LIMITS := build/bench/limit-simd.wasm build/bench/limit-relaxed.wasm

build/bench/limit-relaxed.wasm: LIMIT_FEATURES := -mrelaxed-simd
$(LIMITS): bench/limit.c kernels_simd/simd.h | $(EMCC)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(EMCC) $(C_FLAGS) $(FEATURES.simd) $(LIMIT_FEATURES) -O3 -fno-unroll-loops -fvisibility=hidden -c $< -o $@.o
	@$(EMCC) -O1 --oformat=bare -Wno-experimental --no-entry $(ONLY_LIBC) -Wl,--export-dynamic $@.o -o $@

.PHONY: bench accuracy

bench: package $(LIMITS) $(BROWSER) $(FIREFOX_BROWSER) $(ONNX)
	node bench/run.js speed $(ARGS)

accuracy: package $(BROWSER) $(PYTHON) fashion-mnist
	node bench/run.js accuracy $(ARGS)
