// Uploads a 64-row tile into an image that was allocated with 60 rows.
#include <vector>

struct Image {
  float* pixels;
  size_t pitch;
};

constexpr int kWidth = 100;

Image make_image(int rows) {
  Image image;
  cudaMallocPitch(&image.pixels, &image.pitch, kWidth * sizeof(float), rows);
  return image;
}

void upload(const Image& image, const std::vector<float>& tile) {
  const size_t row = kWidth * sizeof(float);
  const size_t rows = tile.size() / kWidth;
  cudaMemcpy2D(image.pixels, image.pitch, tile.data(), row, row, rows, cudaMemcpyHostToDevice);
}

int main() {
  const Image image = make_image(60);
  upload(image, std::vector<float>(kWidth * 64));
  cudaFree(image.pixels);
}
