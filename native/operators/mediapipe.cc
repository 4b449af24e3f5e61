// The three custom operators that MediaPipe's segmentation models use, on float32 NHWC images.
#include <cstring>
#include <initializer_list>

#include "forge/operators/activation.h"
#include "forge/operators/registrations.h"

namespace tflite::forge {
namespace {

// A node's custom data is a C struct that starts like this. The convolution's ends at the strides.
struct Options {
  int32_t padding, stride_x, stride_y, width, height, activation;
};

Options OptionsOf(const TfLiteNode* node) {
  Options options = {};
  if (const size_t size = node->custom_initial_data_size) {
    std::memcpy(&options, node->custom_initial_data, std::min(size, sizeof options));
  }
  return options;
}

struct Image {
  Image(const TfLiteContext* context, const TfLiteIntArray* list, int at) {
    const TfLiteTensor& tensor = context->tensors[list->data[at]];
    const int* sizes = tensor.dims->data;
    data = tensor.data.f;
    count = tensor.bytes / sizeof(float);
    batches = sizes[0], height = sizes[1], width = sizes[2], depth = sizes[3];
  }
  bool Has(int y, int x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  float* Pixel(size_t batch, int y, int x) const {
    return data + ((batch * height + y) * width + x) * depth;
  }
  template <typename Visit>
  void ForEachPixel(Visit visit) const {
    for (int batch = 0; batch < batches; ++batch) {
      for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) visit(batch, y, x);
      }
    }
  }

  float* data;
  size_t count;
  int batches, height, width, depth;
};

// How far before the large image the first window starts, if each small pixel has a window.
int Margin(int small, int large, int window, int stride) {
  return std::max<int64_t>(int64_t{small - 1} * stride + window - large, 0) / 2;
}

// `ranks` has an entry for each input.
TfLiteStatus Check(TfLiteContext* context, const TfLiteNode* node, std::initializer_list<int> ranks,
                   int outputs) {
  TF_LITE_ENSURE_EQ(context, node->inputs->size, static_cast<int>(ranks.size()));
  TF_LITE_ENSURE_EQ(context, node->outputs->size, outputs);
  for (const TfLiteIntArray* list : {node->inputs, node->outputs}) {
    for (int at = 0; at < list->size; ++at) {
      TF_LITE_ENSURE(context, list->data[at] >= 0);
      const TfLiteTensor& tensor = context->tensors[list->data[at]];
      TF_LITE_ENSURE_TYPES_EQ(context, tensor.type, kTfLiteFloat32);
      TF_LITE_ENSURE(context, list == node->inputs
                                  ? tensor.dims->size == ranks.begin()[at] && !tensor.sparsity
                                  : tensor.allocation_type != kTfLiteMmapRo);
    }
  }
  const Options options = OptionsOf(node);
  TF_LITE_ENSURE(context,
                 options.padding == kTfLitePaddingSame || options.padding == kTfLitePaddingValid);
  TF_LITE_ENSURE(context, options.stride_x > 0 && options.stride_y > 0);
  return kTfLiteOk;
}

TfLiteStatus ResizeOutputs(TfLiteContext* context, const TfLiteNode* node,
                           std::initializer_list<int64_t> sizes) {
  TF_LITE_ENSURE(context, std::min(sizes) > 0 && std::max(sizes) < INT32_MAX / 2);
  for (int at = 0; at < node->outputs->size; ++at) {
    TfLiteIntArray* shape = TfLiteIntArrayCreate(sizes.size());
    std::copy(sizes.begin(), sizes.end(), shape->data);
    TfLiteTensor* output = &context->tensors[node->outputs->data[at]];
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, output, shape));
  }
  return kTfLiteOk;
}

TfLiteStatus PrepareConvolution(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE_STATUS(Check(context, node, {4, 4, 1}, 1));
  const Options options = OptionsOf(node);
  const Image input(context, node->inputs, 0), filters(context, node->inputs, 1);
  TF_LITE_ENSURE_EQ(context, input.depth, filters.depth);
  TF_LITE_ENSURE_EQ(context, context->tensors[node->inputs->data[2]].dims->data[0],
                    filters.batches);
  // With SAME padding, MediaPipe's size is not always a multiple of the stride, as TensorFlow's is.
  const auto grown = [&](int64_t size, int64_t window, int stride) {
    const bool is_same = options.padding == kTfLitePaddingSame;
    return (size - 1) * stride + (is_same ? std::min(window, (size - 1) % stride + 1) : window);
  };
  return ResizeOutputs(context, node,
                       {input.batches, grown(input.height, filters.height, options.stride_y),
                        grown(input.width, filters.width, options.stride_x), filters.batches});
}

TfLiteStatus InvokeConvolution(TfLiteContext* context, TfLiteNode* node) {
  const Options options = OptionsOf(node);
  const Image input(context, node->inputs, 0), filters(context, node->inputs, 1);
  const Image output(context, node->outputs, 0);
  const float* bias = context->tensors[node->inputs->data[2]].data.f;
  const int top = Margin(input.height, output.height, filters.height, options.stride_y);
  const int left = Margin(input.width, output.width, filters.width, options.stride_x);
  output.ForEachPixel(
      [&](int batch, int y, int x) { std::copy_n(bias, output.depth, output.Pixel(batch, y, x)); });
  input.ForEachPixel([&](int batch, int y, int x) {
    const float* from = input.Pixel(batch, y, x);
    filters.ForEachPixel([&](int channel, int down, int across) {
      const int to_y = y * options.stride_y + down - top;
      const int to_x = x * options.stride_x + across - left;
      if (!output.Has(to_y, to_x)) return;
      const float* weights = filters.Pixel(channel, down, across);
      float sum = 0;
      for (int at = 0; at < input.depth; ++at) sum += from[at] * weights[at];
      output.Pixel(batch, to_y, to_x)[channel] += sum;
    });
  });
  return kTfLiteOk;
}

TfLiteStatus PreparePooling(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE_STATUS(Check(context, node, {4}, 2));
  const Options options = OptionsOf(node);
  TF_LITE_ENSURE(context, options.width > 0 && options.height > 0 && IsClamp(options.activation));
  // A place in the window is stored as a float, which must hold it exactly.
  TF_LITE_ENSURE(context, int64_t{options.width} * options.height < 1 << 20);
  const Image input(context, node->inputs, 0);
  const auto shrunk = [&](int64_t size, int window, int stride) {
    return (size + stride - (options.padding == kTfLitePaddingSame ? 1 : window)) / stride;
  };
  return ResizeOutputs(context, node,
                       {input.batches, shrunk(input.height, options.height, options.stride_y),
                        shrunk(input.width, options.width, options.stride_x), input.depth});
}

// The second result is the place of the first maximum in its window, counted row by row. MediaPipe
// adds a tenth to it, so that it survives being truncated.
TfLiteStatus InvokePooling(TfLiteContext* context, TfLiteNode* node) {
  const Options options = OptionsOf(node);
  const Image input(context, node->inputs, 0);
  const Image peaks(context, node->outputs, 0), places(context, node->outputs, 1);
  const int top = Margin(peaks.height, input.height, options.height, options.stride_y);
  const int left = Margin(peaks.width, input.width, options.width, options.stride_x);
  peaks.ForEachPixel([&](int batch, int y, int x) {
    float* __restrict peak = peaks.Pixel(batch, y, x);
    float* __restrict place = places.Pixel(batch, y, x);
    bool is_first = true;
    for (int down = 0; down < options.height; ++down) {
      for (int across = 0; across < options.width; ++across) {
        const int from_y = y * options.stride_y + down - top;
        const int from_x = x * options.stride_x + across - left;
        if (!input.Has(from_y, from_x)) continue;
        const float* from = input.Pixel(batch, from_y, from_x);
        const float here = down * options.width + across + 0.1f;
        if (is_first) {
          std::copy_n(from, input.depth, peak);
          std::fill_n(place, input.depth, here);
          is_first = false;
          continue;
        }
        for (int at = 0; at < input.depth; ++at) {
          const float value = from[at], best = peak[at], where = place[at];
          place[at] = value > best ? here : where;
          peak[at] = value > best ? value : best;
        }
      }
    }
  });
  Activate(options.activation, peaks.data, peaks.count);
  return kTfLiteOk;
}

TfLiteStatus PrepareUnpooling(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE_STATUS(Check(context, node, {4, 4}, 1));
  const Options options = OptionsOf(node);
  const int* inputs = node->inputs->data;
  TF_LITE_ENSURE(context, TfLiteIntArrayEqual(context->tensors[inputs[0]].dims,
                                              context->tensors[inputs[1]].dims));
  TF_LITE_ENSURE_MSG(context,
                     options.width == options.stride_x && options.height == options.stride_y,
                     "The strides must equal the window's size.");
  const Image input(context, node->inputs, 0);
  return ResizeOutputs(context, node,
                       {input.batches, int64_t{input.height} * options.height,
                        int64_t{input.width} * options.width, input.depth});
}

// Each output is written once. A place outside the window selects nothing.
TfLiteStatus InvokeUnpooling(TfLiteContext* context, TfLiteNode* node) {
  const Options options = OptionsOf(node);
  const Image peaks(context, node->inputs, 0), places(context, node->inputs, 1);
  const Image output(context, node->outputs, 0);
  peaks.ForEachPixel([&](int batch, int y, int x) {
    const float *peak = peaks.Pixel(batch, y, x), *place = places.Pixel(batch, y, x);
    for (int down = 0; down < options.height; ++down) {
      for (int across = 0; across < options.width; ++across) {
        float* __restrict to =
            output.Pixel(batch, y * options.height + down, x * options.width + across);
        const float here = down * options.width + across;
        for (int at = 0; at < output.depth; ++at) {
          const float value = peak[at];
          to[at] = (place[at] >= here) & (place[at] < here + 1) ? value : 0;
        }
      }
    }
  });
  return kTfLiteOk;
}

template <auto kPrepare, auto kInvoke>
const TfLiteRegistration* Kernel() {
  static const TfLiteRegistration kernel = [] {
    TfLiteRegistration it = {};
    it.prepare = kPrepare;
    it.invoke = kInvoke;
    return it;
  }();
  return &kernel;
}

}  // namespace

const TfLiteRegistration* Convolution2DTransposeBias() {
  return Kernel<PrepareConvolution, InvokeConvolution>();
}

const TfLiteRegistration* MaxPoolingWithArgmax2D() {
  return Kernel<PreparePooling, InvokePooling>();
}

const TfLiteRegistration* MaxUnpooling2D() { return Kernel<PrepareUnpooling, InvokeUnpooling>(); }

}  // namespace tflite::forge
