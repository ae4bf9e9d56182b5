// A library that is linked against a version of a driver function which cuvet does not know.
extern "C" int cuGraphNodeSetParams_v99(void* node, void* parameters);

extern "C" int SetNode(void* node) { return cuGraphNodeSetParams_v99(node, nullptr); }
