# A narration beside the paper's five: that of the texts which the trained model will read.

- name: Plot summary
  description: Written as an encyclopedia sums up a novel or a film, in the third person and the present tense. It
    reports what happens and why, with no dialogue, scenery or comment.
  cue: The story follows the hero, who worked
