"""Each kind of input as a game for the core.

`_choice` picks a `Setup` for what the user gave. The user's own `Game` goes to the core as it is. A tensor becomes the
core's own game, which expands masks on the model's device. Frames, text, sparse rows and several inputs become games
that play their own masks, and `_with_entries` says how they declare the real numbers behind their features.
"""
