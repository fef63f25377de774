"""The parts of `RoomMap`: reading captions, grouping places, and looking rooms up."""
