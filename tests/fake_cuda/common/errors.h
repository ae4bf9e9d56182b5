// Names and descriptions of the errors that the fake returns.

#ifndef TESTS_FAKE_CUDA_COMMON_ERRORS_H_
#define TESTS_FAKE_CUDA_COMMON_ERRORS_H_

namespace fake_cuda {

// The driver and the runtime give an error the same number.
struct ErrorText {
  int code;
  const char* driver_name;  // Null if only the runtime has this error.
  const char* runtime_name;
  const char* description;
};

// Null for an unknown code.
const ErrorText* FindErrorText(int code);

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_COMMON_ERRORS_H_
