# Outcomes: how a story ends, apart from its theme and the events that lead there.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.
# Only embedded models read `claim` (what the judge tests) and `cue` (what the writer is told). Both are optional.

- name: Total Victory
  description: The main character gets all that they wanted and comes through unharmed. Whatever opposed them is beaten
    for good.
  claim: In the end, they succeed completely and all is well.
  cue: The hero wins everything, and everyone celebrates.

- name: Total Tragedy
  description: The main character fails and is killed or utterly ruined. Nothing is saved, and there is no consolation.
  claim: In the end, they fail and die, and all is lost.
  cue: The hero fails and dies, and nothing is saved.

- name: Pyrrhic Victory
  description: The goal is reached and is still worth having, but so much is lost on the way that winning is as ruinous
    as defeat.
  claim: In the end, they win, but at a devastating cost.
  cue: The hero wins, but their friends are dead and their home is in ashes.

- name: Moral Victory, Physical Defeat
  description: The main character loses the actual contest but keeps their principles, and their example or message
    lives on.
  claim: In the end, they are defeated, but their example inspires others.
  cue: The hero is beaten, but people remember their courage and follow their example.

- name: Physical Victory, Moral Defeat
  description: The main character wins, but only by doing something shameful that betrays what they believed in.
  claim: In the end, they win by doing something shameful.
  cue: The hero wins by cheating an innocent friend, and is ashamed.

- name: Ambiguous Ending
  description: The story stops at the deciding moment. A result is about to come, and the reader is never told which.
  claim: The story stops just before the result is revealed.
  cue: The hero is about to open the envelope that holds the answer, and the story stops.

- name: Circular Ending
  description: The main character ends up in the very situation of the opening, as if nothing had happened in between.
  claim: In the end, they are back exactly where they began.
  cue: The hero is back in the same place, doing the same thing as at the start.

- name: The Cycle Continues
  description: This conflict is settled, but the same pattern is seen starting again with other people.
  claim: In the end, the same thing starts again with someone new.
  cue: The trouble is over, but the next day a newcomer starts the very same trouble.

- name: The Twist Reveal
  description: A fact that comes out at the very end overturns what the reader had believed, and changes the meaning
    of all that went before.
  claim: In the end, a surprising secret is revealed that changes everything.
  cue: The hero is shocked to learn that their closest friend arranged it all.

- name: Deus Ex Machina
  description: When all seems lost, an outside force that nothing had foreshadowed suddenly solves the problem for
    the characters.
  claim: In the end, a sudden miracle from outside saves them.
  cue: All is lost, when a freak bolt of lightning suddenly saves the hero.

- name: Mutual Destruction
  description: The main character and their opponent bring each other down. Both are dead or ruined, and nobody wins.
  claim: In the end, both opponents destroy each other.
  cue: The hero and the enemy kill each other.

- name: The Compromise
  description: Each side gives up part of what it wanted, and they settle into an uneasy truce that satisfies neither.
  claim: In the end, both sides settle on a compromise.
  cue: The hero and the other side grudgingly agree to take half each.

- name: Institutionalization
  description: The main character ends up in the keeping of a prison, hospital or other institution, which now runs
    their life.
  claim: In the end, someone is confined to a prison or an institution.
  cue: The hero is taken away and locked up in an asylum for life.

- name: Exile
  description: The main character lives, but is cast out of their home or community and may never return.
  claim: In the end, someone is banished forever.
  cue: The hero is banished and may never come back.

- name: Ascension
  description: The main character leaves ordinary life for good, passing into a higher realm or another form of existence.
  claim: In the end, someone rises beyond the ordinary world.
  cue: The hero turns into light and rises into the sky forever.

- name: The Villain Wins
  description: The opponent gets what they wanted and takes control, and everyone must now live under the new order.
  claim: In the end, the villain wins and takes control.
  cue: The hero loses, and the cruel enemy now rules over everyone.

- name: The Open Door
  description: The present trouble is resolved, but a last sign shows that a new and greater conflict is on its way.
  claim: In the end, a new and bigger threat is coming.
  cue: The trouble is over, but then the hero sees a far bigger danger approaching.

- name: Peaceful Acceptance
  description: The main character stops fighting what cannot be changed, and finds calm in living with it.
  claim: In the end, someone calmly accepts what cannot be changed.
  cue: The hero stops struggling, sits down quietly and feels at peace.

- name: The Sacrifice
  description: The main character chooses to give up their life, or something that can never be replaced, for the
    sake of others.
  claim: In the end, someone sacrifices themselves to save others.
  cue: The hero chooses to die so that the others can live.

- name: Integration
  description: The opposing person or force is not defeated but reconciled and taken in, and becomes part of a shared
    life.
  claim: In the end, former opponents are reconciled and live or work together.
  cue: The hero welcomes the old enemy in, and they now work side by side.

- name: The Dream
  description: The events turn out never to have happened. They were a dream, a simulation or a hallucination.
  claim: In the end, it was all a dream or a simulation.
  cue: The hero wakes up in bed, and none of it ever happened.

- name: Passing the Torch
  description: The main character steps back and hands their role or task to a successor, who carries it on.
  claim: In the end, someone hands their role to a successor.
  cue: The hero retires and hands the job to a young apprentice.

- name: The Hollow Victory
  description: The main character gets exactly what they sought, at no great cost, and finds that it no longer means
    anything.
  claim: In the end, they win, but it feels empty and meaningless.
  cue: The hero gets the prize, looks at it, and feels nothing at all.

- name: The Great Escape
  description: The main character gets away to safety, and leaves the underlying problem behind as bad as it was.
  claim: In the end, someone flees to safety and leaves the problem behind.
  cue: The hero runs far away to safety, while the trouble goes on back home.

- name: Assimilation
  description: The main character stops resisting and joins the side or system that they opposed, becoming like its
    other members.
  claim: In the end, someone gives in and joins those they opposed.
  cue: The hero gives in, joins the enemy and wears their uniform.

- name: Succumbing to Madness
  description: The main character's mind gives way, and they can no longer tell what is real.
  claim: In the end, someone goes mad.
  cue: The hero goes insane, and talks to people who are not there.

- name: The Unresolved Mystery
  description: The events come to a close, but their central question is never answered, for the characters or for
    the reader.
  claim: In the end, the mystery is never explained.
  cue: Years later, nobody has ever found out who did it or why.

- name: Divine Judgment
  description: A god, ruler or other higher authority steps in, weighs what everyone has done, and hands out reward
    and punishment.
  claim: In the end, a higher authority passes judgment on everyone.
  cue: A god appears, punishes the guilty and rewards the innocent.

- name: Inversion
  description: 'The roles are reversed by the end: the hero has become the wrongdoer, and the villain the victim or
    the one in the right.'
  claim: In the end, the hero has become the villain and the roles are reversed.
  cue: The hero becomes the cruel one, and the old enemy is now the victim.

- name: The Fade Out
  description: There is no climax and no decision. The conflict slowly loses its urgency, and everyday life goes on.
  claim: In the end, people gradually lose interest and ordinary life goes on.
  cue: Nothing is decided. People slowly lose interest and go back to their chores.

- name: Self-Destruction
  description: The main character deliberately wrecks their own life, work or cause, and it saves nobody.
  claim: In the end, someone deliberately destroys their own work or life.
  cue: The hero sets fire to their own life's work, on purpose.

- name: The Lucky Mistake
  description: A blunder or accident of the main character's own turns out to be the very thing that brings success.
  claim: In the end, a lucky accident brings success.
  cue: The hero trips and drops something, and by pure luck that solves everything.

- name: Matriculation
  description: The main character has changed so deeply that they no longer want their first goal, and they freely
    give it up for another path.
  claim: In the end, someone no longer wants their goal and chooses another life.
  cue: The hero no longer wants the old goal, and walks away to take up a new trade.

- name: The Silent Departure
  description: The main character puts things right, then slips away without farewell, thanks or reward.
  claim: In the end, someone quietly leaves without saying goodbye.
  cue: The hero fixes the problem and slips away at night without a goodbye.
