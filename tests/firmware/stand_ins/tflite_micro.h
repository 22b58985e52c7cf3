// A stand-in: the calls that the tflm back end makes of TFLite Micro.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum TfLiteStatus { kTfLiteOk };
struct TfLiteTensor {
    union {
        int8_t *int8;
    } data;
};

namespace tflite {
struct Model;
const Model *GetModel(const void *);

struct MicroOpResolver {};
template <unsigned Operators> struct MicroMutableOpResolver : MicroOpResolver {
    TfLiteStatus AddUnidirectionalSequenceLSTM() {
        return kTfLiteOk;
    }
    TfLiteStatus AddStridedSlice() {
        return kTfLiteOk;
    }
    TfLiteStatus AddFullyConnected() {
        return kTfLiteOk;
    }
};

struct MicroInterpreter {
    MicroInterpreter(const Model *, const MicroOpResolver &, uint8_t *, size_t);
    TfLiteStatus AllocateTensors(), Reset(), Invoke();
    TfLiteTensor *input(size_t), *output(size_t);
};
} // namespace tflite
