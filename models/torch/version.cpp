// Only C++ files are compiled with libtorch's headers.
#include <cstdint>
#include <torch/version.h>

extern "C" uint64_t reask_built_version() {
	return uint64_t{TORCH_VERSION_MAJOR} << 56 | uint64_t{TORCH_VERSION_MINOR} << 48 | uint64_t{TORCH_VERSION_PATCH} << 40;
}
