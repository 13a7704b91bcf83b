#!/usr/bin/env bash
# Packs the built programs with the libraries that they load, all but glibc's, into build/packages.
set -euo pipefail
version=$(build/bin/bellhop --version)
rm -rf build/packages

# create_package NAME PROGRAM...
create_package() {
  local directory=build/packages/bellhop-$1-$version-$(uname -m) program name blas
  shift
  mkdir -p "$directory"/{bin,lib,share/bellhop}
  for program; do
    cp "build/bin/$program" "$directory/bin"
    ldd "build/bin/$program" | awk '$2 == "=>" && $1 !~ /^\/|^lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so/ { print $3 }' | xargs -d '\n' cp -uLt "$directory/lib"
  done
  # One file has all three names, and ldd shows only the first.
  blas=$(find "$directory/lib" -type f \( -name 'lib*blas*' -o -name 'liblapack*' \) -printf %f -quit)
  for name in libblas.so.3 libcblas.so.3 liblapack.so.3; do
    [[ -z $blas || -e $directory/lib/$name ]] || ln -s "$blas" "$directory/lib/$name"
  done
  # conda-forge's SQLiteCpp asks for SQLite by its whole path.
  if [[ -e $directory/lib/libSQLiteCpp.so.0 ]]; then
    cp -L .env/lib/libsqlite3.so.0 "$directory/lib"
    .env/bin/patchelf --replace-needed "$PWD/.env/lib/libsqlite3.so" libsqlite3.so.0 "$directory/lib/libSQLiteCpp.so.0"
  fi
  .env/bin/patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$directory"/bin/*
  # conda-forge's libraries look beside themselves already.
  find "$directory/lib" \( -name 'libddsc*' -o -name 'libiceoryx*' \) -exec .env/bin/patchelf --remove-rpath {} +
  cp "${data_files[@]}" "$directory/share/bellhop"
  cp LICENSE README.md "$directory"
  tar -I 'gzip -1' -cf "$directory.tar.gz" -C build/packages "$(basename "$directory")"
  rm -r "$directory"
  du -h "$directory.tar.gz"
}

models=(build/share/bellhop/*.{onnx,json,safetensors})
(data_files=("${models[@]}" docker/bellhop-server.service) && create_package server bellhop-server bellhop bellhop-tools) &
# The agent's package has the server too, for the replica. That stores no images, and so needs no person detector.
data_files=(robot_agent/{agent,ros2}.yaml docker/bellhop-agent.service)
for model in "${models[@]}"; do [[ $model == */people.int8.onnx ]] || data_files+=("$model"); done
create_package agent bellhop-agent bellhop-server bellhop
wait $!
