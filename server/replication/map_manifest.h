// Divides a map into content-addressed buckets of records. A primary and a replica compute the same hashes for the same
// map, so comparing them finds every difference, whatever caused it.
#pragma once

#include "bellhop/v1/replication.pb.h"
#include "server/maps/map_snapshot.h"

namespace bellhop::replication {

// The hashes of the buckets of one snapshot. Immutable.
class MapManifest {
 public:
  // `previous`, if it is not null, supplies the checksums of the signatures that its snapshot shares with `map`.
  explicit MapManifest(const maps::MapSnapshot& map, const MapManifest* previous = nullptr);

  const v1::MapHead& head() const { return head_; }
  // Maps each bucket's hash to its key, which is the lowest key that a record in it can have.
  const std::map<uint64_t, db::RecordKey>& bucket_keys() const { return bucket_keys_; }

  // Returns the bucket `hash`, one of bucket_keys(). `map` must be the snapshot that was passed to the constructor.
  v1::RecordBucket BuildBucket(const maps::MapSnapshot& map, uint64_t hash) const;

 private:
  struct SignatureChecksum {
    std::weak_ptr<const localization::Signature> signature;
    uint32_t checksum;
  };

  v1::RecordBucket CollectRecords(const maps::MapSnapshot& map, const db::RecordKey& bucket_key) const;

  v1::MapHead head_;
  db::RecordStates records_except_views_;
  std::map<db::Id, SignatureChecksum> checksums_by_view_;
  std::map<uint64_t, db::RecordKey> bucket_keys_;
};

}  // namespace bellhop::replication
