"""Scene adaptation (GSA-VLN): learning a building from its memory bank, without labels."""
