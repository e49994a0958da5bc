# Outcomes: how a story ends, apart from its theme and the events that lead there.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: Total Victory
  description: The main character gets all that they wanted and comes through unharmed. Whatever opposed them is beaten
    for good.

- name: Total Tragedy
  description: The main character fails and is killed or utterly ruined. Nothing is saved, and there is no consolation.

- name: Pyrrhic Victory
  description: The goal is reached and is still worth having, but so much is lost on the way that winning is as ruinous
    as defeat.

- name: Moral Victory, Physical Defeat
  description: The main character loses the actual contest but keeps their principles, and their example or message
    lives on.

- name: Physical Victory, Moral Defeat
  description: The main character wins, but only by doing something shameful that betrays what they believed in.

- name: Ambiguous Ending
  description: The story stops at the deciding moment. A result is about to come, and the reader is never told which.

- name: Circular Ending
  description: The main character ends up in the very situation of the opening, as if nothing had happened in between.

- name: The Cycle Continues
  description: This conflict is settled, but the same pattern is seen starting again with other people.

- name: The Twist Reveal
  description: A fact that comes out at the very end overturns what the reader had believed, and changes the meaning
    of all that went before.

- name: Deus Ex Machina
  description: When all seems lost, an outside force that nothing had foreshadowed suddenly solves the problem for
    the characters.

- name: Mutual Destruction
  description: The main character and their opponent bring each other down. Both are dead or ruined, and nobody wins.

- name: The Compromise
  description: Each side gives up part of what it wanted, and they settle into an uneasy truce that satisfies neither.

- name: Institutionalization
  description: The main character ends up in the keeping of a prison, hospital or other institution, which now runs
    their life.

- name: Exile
  description: The main character lives, but is cast out of their home or community and may never return.

- name: Ascension
  description: The main character leaves ordinary life for good, passing into a higher realm or another form of existence.

- name: The Villain Wins
  description: The opponent gets what they wanted and takes control, and everyone must now live under the new order.

- name: The Open Door
  description: The present trouble is resolved, but a last sign shows that a new and greater conflict is on its way.

- name: Peaceful Acceptance
  description: The main character stops fighting what cannot be changed, and finds calm in living with it.

- name: The Sacrifice
  description: The main character chooses to give up their life, or something that can never be replaced, for the
    sake of others.

- name: Integration
  description: The opposing person or force is not defeated but reconciled and taken in, and becomes part of a shared
    life.

- name: The Dream
  description: The events turn out never to have happened. They were a dream, a simulation or a hallucination.

- name: Passing the Torch
  description: The main character steps back and hands their role or task to a successor, who carries it on.

- name: The Hollow Victory
  description: The main character gets exactly what they sought, at no great cost, and finds that it no longer means
    anything.

- name: The Great Escape
  description: The main character gets away to safety, and leaves the underlying problem behind as bad as it was.

- name: Assimilation
  description: The main character stops resisting and joins the side or system that they opposed, becoming like its
    other members.

- name: Succumbing to Madness
  description: The main character's mind gives way, and they can no longer tell what is real.

- name: The Unresolved Mystery
  description: The events come to a close, but their central question is never answered, for the characters or for
    the reader.

- name: Divine Judgment
  description: A god, ruler or other higher authority steps in, weighs what everyone has done, and hands out reward
    and punishment.

- name: Inversion
  description: 'The roles are reversed by the end: the hero has become the wrongdoer, and the villain the victim or
    the one in the right.'

- name: The Fade Out
  description: There is no climax and no decision. The conflict slowly loses its urgency, and everyday life goes on.

- name: Self-Destruction
  description: The main character deliberately wrecks their own life, work or cause, and it saves nobody.

- name: The Lucky Mistake
  description: A blunder or accident of the main character's own turns out to be the very thing that brings success.

- name: Matriculation
  description: The main character has changed so deeply that they no longer want their first goal, and they freely
    give it up for another path.

- name: The Silent Departure
  description: The main character puts things right, then slips away without farewell, thanks or reward.
