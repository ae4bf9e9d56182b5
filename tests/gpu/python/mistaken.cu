// A Thrust program that gathers through an index which is far out of range.
#include <thrust/device_vector.h>
#include <thrust/gather.h>
#include <thrust/reduce.h>

int main() {
  const thrust::device_vector<float> prices(1000, 1);
  thrust::device_vector<int> items(64, 7);
  items[5] = 2'000'000'000;
  thrust::device_vector<float> basket(items.size());
  thrust::gather(items.begin(), items.end(), prices.begin(), basket.begin());  // thrust
  return thrust::reduce(basket.begin(), basket.end()) == 64 ? 0 : 1;
}
