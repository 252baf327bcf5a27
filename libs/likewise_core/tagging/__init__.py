"""Tags from photos and words: Verma and Jawahar 2012 as published, and the default tagger."""
