# Each completes "make the new ending ...". Left to itself, a model nearly always makes an ending sadder.
- happier for the main character
- happier for someone else than the story now favours
- happy in a way that nobody in it was aiming for
- sadder for the main character
- a loss that the main character brings about
- a compromise, or an ironic reversal
