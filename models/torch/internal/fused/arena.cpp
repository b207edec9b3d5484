// malloc gives a large block back to the system when it is freed, so every batch
// would pay for its pages to be faulted in and zeroed again. Told to keep them,
// its heap fragments. So large tensors live in one region of huge pages, each at
// the lowest address that has room, and the region is as resident as it was full.
#include "fused.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>
#include <unordered_map>

namespace {

constexpr size_t smallest = 32 << 10, alignment = 256, huge_page = 2 << 20;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

struct Arena final : c10::Allocator {
	std::mutex lock;
	std::map<char *, size_t> holes; // no two touch
	std::unordered_map<void *, size_t> blocks;

	// take gives nullptr for what is better left to malloc, or does not fit.
	void *take(size_t size) {
		if (size < smallest) return nullptr;
		std::lock_guard guard(lock);
		for (auto [start, room] : holes) {
			if (room < size) continue;
			size = round_up(size, alignment);
			holes.erase(start);
			if (room > size) holes[start + size] = room - size;
			blocks[start] = size;
			return start;
		}
		return nullptr;
	}

	bool give_back(void *data) {
		std::lock_guard guard(lock);
		auto block = blocks.extract(data);
		if (!block) return false;
		auto hole = holes.emplace(static_cast<char *>(data), block.mapped()).first;
		join_next(hole);
		if (hole != holes.begin()) join_next(std::prev(hole));
		return true;
	}

	void join_next(std::map<char *, size_t>::iterator hole) {
		if (auto next = holes.extract(hole->first + hole->second)) hole->second += next.mapped();
	}

	c10::DataPtr allocate(size_t size) override {
		void *data = take(size);
		if (!data) data = c10::alloc_cpu(size);
		return {data, data, raw_deleter(), c10::Device(c10::kCPU)};
	}

	c10::DeleterFnPtr raw_deleter() const override;
	void copy_data(void *to, const void *from, size_t size) const override { default_copy_data(to, from, size); }
};

Arena &arena = *new Arena; // never destroyed, as libtorch frees tensors while the process ends

c10::DeleterFnPtr Arena::raw_deleter() const {
	return [](void *data) {
		if (!arena.give_back(data)) c10::free_cpu(data);
	};
}

} // namespace

// The region is addresses only. Where even those are limited, malloc stays in charge.
void reask_open_arena() {
	size_t size = round_up(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), huge_page);
	void *region = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (region == MAP_FAILED) return;
	madvise(region, size, MADV_HUGEPAGE);
	arena.holes[static_cast<char *>(region)] = size;
	c10::SetCPUAllocator(&arena, 1);
}

void reask_trim_arena() {
	std::lock_guard guard(arena.lock);
	for (auto [start, size] : arena.holes) {
		size_t first = round_up(reinterpret_cast<size_t>(start), huge_page), last = reinterpret_cast<size_t>(start + size) / huge_page * huge_page;
		if (first < last) madvise(reinterpret_cast<void *>(first), last - first, MADV_DONTNEED);
	}
}
