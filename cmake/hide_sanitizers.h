// See BELLHOP_SANITIZE in CMakeLists.txt.
#undef __SANITIZE_ADDRESS__
#undef __SANITIZE_THREAD__
#undef __has_feature
#define __has_feature(feature) 0
