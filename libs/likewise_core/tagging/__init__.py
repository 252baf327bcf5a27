"""Tags from photos: Verma and Jawahar 2012 as published, and the default tagger."""
