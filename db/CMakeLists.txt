bellhop_library(bellhop_db backends/postgres.cc backends/sqlite.cc database.cc fleet_store.cc lease_store.cc map_reader.cc
  map_writer.cc migrations.cc place_count_store.cc scrub.cc replica_store.cc revocation_store.cc version_store.cc
  USES bellhop_common absl::crc32c PostgreSQL::PostgreSQL SQLiteCpp)
