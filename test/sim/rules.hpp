#pragma once

#include "test/sim/history.hpp"

// What one state of the cluster says about a claim: the manual's rules, over the model's own objects.
namespace claimkeeper::sim {

// Why a claim must stay, or empty.
using Objection = std::string_view;

bool names(const Object& set, const Object& claim);
bool made(const Object& set, const Object& claim);
bool is_named(const State& state, const Object& claim);
bool is_wanted(const State& state, const Object& claim);
bool is_in_scope(const State& state, const Object& claim);
bool is_opted_in(const State& state, const Object& claim);
bool has_own_record(const Object& claim);
bool has_marker(const Object& claim);
bool has_import_sign(const Object& claim);

// What stops the grace clock.
Objection plain_objection(const State& state, const Object& claim);
// That, and the references and snapshots that hold a due claim.
Objection present_objection(const State& state, const Object& claim);
// Of a set that is gone and was last like this. Null where only the marker speaks for it.
Objection objection_of_gone(const State& state, const Object& claim, const Object* set);

}  // namespace claimkeeper::sim
