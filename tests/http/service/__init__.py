"""The daemon itself: access, limits, the protocol and scheduling."""
