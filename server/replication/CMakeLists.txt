bellhop_library(bellhop_replication change_feed.cc feed_client.cc map_manifest.cc replica.cc replica_maps.cc
  revocation_keeper.cc
  USES bellhop_maps bellhop_rpc)
target_compile_options(bellhop_replication PRIVATE -O1)
