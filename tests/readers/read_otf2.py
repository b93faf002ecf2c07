"""Reads an archive with the OTF2 library, checks that it is well formed, and prints it as JSON."""

import json
import sys

import otf2

with otf2.reader.open(sys.argv[1]) as trace:
    definitions = trace.definitions
    clock = definitions.clock_properties
    stacks = {location: [] for location in definitions.locations}
    counts = dict.fromkeys(definitions.locations, 0)
    latest = dict.fromkeys(definitions.locations, clock.global_offset)
    slices = []
    for location, event in trace.events:
        assert latest[location] <= event.time <= clock.global_offset + clock.trace_length
        latest[location] = event.time
        counts[location] += 1
        if isinstance(event, otf2.events.Enter):
            stacks[location].append(event)
            continue
        enter = stacks[location].pop()
        assert enter.region is event.region, "events do not nest"
        attributes = {attribute.name: value for attribute, value in enter.attributes.items()}
        slices.append(
            {
                "location": location.name,
                "name": event.region.name,
                "start": enter.time,
                "duration": event.time - enter.time,
                "depth": len(stacks[location]),
                **attributes,
            }
        )
    assert not any(stacks.values()), "an event was never left"
    assert all(location.number_of_events == count for location, count in counts.items())

    def describe(location):
        group = location.group
        creator = group.creating_location_group or group
        return f"{creator.system_tree_parent.name}|{creator.name}|{group.name}|{location.name}"

    json.dump({"locations": list(map(describe, definitions.locations)), "slices": slices}, sys.stdout)
