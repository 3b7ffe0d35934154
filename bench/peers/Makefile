# The peers written in C and C++. On Debian they need:
# libstarpu-dev libopenblas-dev ocl-icd-opencl-dev libviennacl-dev
# libscalapack-openmpi-dev
#
# To run them on another machine, put them in bin/ and their shared libraries in lib/ beside it.

BUILD := ../../target/peers
PROGRAMS := $(addprefix $(BUILD)/,bare_chain gomp_stencil scalapack_cholesky \
	starpu_chain starpu_cholesky starpu_stencil)

CFLAGS := -std=c11 -O2 -Wall -Wextra -Werror
CPPFLAGS := -D_POSIX_C_SOURCE=200809L -DCL_TARGET_OPENCL_VERSION=120
# The older kind of search path also applies to the libraries' own libraries.
LDFLAGS := -Wl,--as-needed,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

.PHONY: all
all: $(PROGRAMS) $(BUILD)/viennacl_cg

$(BUILD)/bare_chain: chain.c
$(BUILD)/bare_chain: PACKAGES := OpenCL
$(BUILD)/gomp_stencil: stencil.c
$(BUILD)/gomp_stencil: CFLAGS += -fopenmp
$(BUILD)/scalapack_cholesky: PACKAGES := scalapack-openmpi openblas ompi-c
$(BUILD)/starpu_chain: chain.c starpu_setup.c
$(BUILD)/starpu_chain: PACKAGES := starpu-1.3 OpenCL
$(BUILD)/starpu_cholesky: starpu_setup.c
$(BUILD)/starpu_cholesky: PACKAGES := starpu-1.3 openblas
$(BUILD)/starpu_stencil: stencil.c starpu_setup.c
$(BUILD)/starpu_stencil: PACKAGES := starpu-1.3

$(PROGRAMS): $(BUILD)/%: %.c peer.c $(wildcard *.h) Makefile
	@mkdir -p $(BUILD)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) \
		$(if $(PACKAGES),$(shell pkg-config --cflags --libs $(PACKAGES))) -lm

$(BUILD)/viennacl_cg: viennacl_cg.cpp peer.c peer.h Makefile
	@mkdir -p $(BUILD)
	$(CC) $(CFLAGS) $(CPPFLAGS) -c -o $@.o peer.c
	$(CXX) -std=c++14 -O2 -DNDEBUG -DVIENNACL_WITH_OPENCL $(CPPFLAGS) $(LDFLAGS) -o $@ $< $@.o \
		$(shell pkg-config --cflags --libs OpenCL)
