"""What release 0.1.0 did, which every later one must still do. README.md says what is here."""
