#pragma once

#include "kube/codec/schema.hpp"
#include "kube/objects/meta.hpp"

namespace claimkeeper::kube::schema {

const Fields<ObjectMeta>& object_meta();

template <class T>
FieldOf<T> metadata() {
  return nested("metadata", 1, &T::meta, object_meta());
}

// Rejects an object without an identity: an empty precondition would make a write unconditional.
void check_identity(const Resource& resource, const ObjectMeta& meta);

template <class T>
T read_object(const Fields<T>& fields, const Value& value) {
  T object = fields.read(value);
  check_identity(T::kResource, object.meta);
  return object;
}

}  // namespace claimkeeper::kube::schema
