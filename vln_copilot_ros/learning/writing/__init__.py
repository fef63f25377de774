"""GSA-VLN's three stages of writing instructions: draft, correct and rephrase."""
