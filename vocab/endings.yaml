# Each completes "make the new ending ...". Left to itself, a model may favour one kind.
- happier for the main character
- happier for someone else than the story now favours
- a reconciliation, or a contented giving up
- sadder for the main character
- a loss that the main character brings about
- a compromise, or an ironic reversal
