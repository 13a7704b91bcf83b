# The programs look for their networks in build/share/bellhop.
set(folder "${PROJECT_BINARY_DIR}/share/bellhop")
foreach(file detector.onnx embedding.onnx layout.onnx reader.onnx sequences.json)
  configure_file(${file} "${folder}/${file}" COPYONLY)
endforeach()

# bellhop_fetch_weights(FILE REPOSITORY REVISION SHA256 CONSEQUENCE) downloads a Hugging Face model's weights unless FILE
# exists. A failure is a warning that ends with CONSEQUENCE.
function(bellhop_fetch_weights weights repository revision expected_digest consequence)
  set(url "https://huggingface.co/${repository}/resolve/${revision}/model.safetensors")
  if(EXISTS "${weights}")
    return()
  endif()
  message(STATUS "Fetching ${url}")
  file(DOWNLOAD "${url}" "${weights}.part" INACTIVITY_TIMEOUT 60 STATUS status)
  file(SHA256 "${weights}.part" digest)
  if(digest STREQUAL expected_digest)
    file(RENAME "${weights}.part" "${weights}")
  else()
    file(REMOVE "${weights}.part")
    message(WARNING "No weights of ${repository} (${status}). ${consequence}")
  endif()
endfunction()

# embedding.onnx and people.onnx hold no weights: they point into these files, so the revisions are pinned.
bellhop_fetch_weights("${folder}/mobilenetv3.safetensors" timm/mobilenetv3_large_100.ra_in1k
  96f46a1c52932f27492dff66c72378eb99b443a7 f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85
  "The server runs without them, and localizes less often.")
set(detr_weights "${CMAKE_CURRENT_BINARY_DIR}/detr.safetensors")
bellhop_fetch_weights("${detr_weights}" facebook/detr-resnet-50
  1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b 830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81
  "The server runs without them, but refuses to import into a map that masks people.")

# people.onnx quantizes its weights. Doing that once, here, spares each server a second and 700 MB.
add_custom_target(person_detector)
if(EXISTS "${detr_weights}")
  configure_file(people.onnx people.onnx COPYONLY)
  bellhop_program(bellhop-fold-constants fold_constants.cc USES onnxruntime::onnxruntime)
  set_target_properties(bellhop-fold-constants PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_custom_command(OUTPUT "${folder}/people.int8.onnx"
    COMMAND bellhop-fold-constants people.onnx "${folder}/people.int8.onnx"
    DEPENDS bellhop-fold-constants "${CMAKE_CURRENT_BINARY_DIR}/people.onnx")
  target_sources(person_detector PRIVATE "${folder}/people.int8.onnx")
endif()
