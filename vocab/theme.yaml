# Abstract themes: the idea that a story is about, apart from what happens and how it ends.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: The Cost of Ambition
  description: Getting ahead has a price. Someone who wants to rise pays for each step with friendships, happiness
    or conscience.

- name: Fate vs. Free Will
  description: A future seems laid down in advance, by prophecy, birth or prediction, and someone tests whether their
    own choices can change it.

- name: The Loss of Innocence
  description: Someone young or trusting sees how harsh or dishonest the world can be, and can never look at it in
    the old way again.

- name: The Corrupting Influence of Power
  description: Holding authority changes the holder. A decent person who is put in command of others grows cruel,
    greedy or suspicious.

- name: The Cyclical Nature of Violence
  description: Each act of revenge gives the other side its reason for the next, so that harm passes back and forth,
    often across generations.

- name: Individual vs. The Collective
  description: A group demands that everyone think and act alike, and one member must choose between belonging and
    staying true to themselves.

- name: The Subjectivity of Truth
  description: What happened depends on who is looking. Honest people hold versions of the facts that cannot all be
    right, and none has the last word.

- name: Redemption through Sacrifice
  description: Someone who carries the guilt of an old wrong seeks to make up for it by giving up something precious
    for others.

- name: The Illusion of Safety
  description: People trust a wall, a rule or a routine to protect them, though the protection was never more than
    a shared belief.

- name: Nature vs. Technology
  description: The living world and the engineered one are at odds. Machines try to master or replace what grows by
    itself, and it resists.

- name: The Burden of Legacy
  description: A family's name, trade, debt or fame weighs on an heir, who is measured against those who came before.

- name: Isolation in a Crowd
  description: Someone is surrounded by people every day, yet stays unseen and lonely, unable to make real contact
    with any of them.

- name: The Fragility of Memory
  description: Recollection fades and rewrites itself, so that a person cannot rely on what they remember of their
    own past.

- name: Love as a Destructive Force
  description: Real devotion to another person does harm. The more someone loves, the more they damage the beloved,
    themselves or others.

- name: Duty vs. Desire
  description: Someone is torn between what they owe to a post, an oath or a family and what they long for themselves,
    and cannot have both.

- name: The Fear of the Unknown
  description: People dread something that they cannot see or understand, and the dread drives them more than any
    proven danger does.

- name: Appearance vs. Reality
  description: A person, place or thing is not what it seems. A convincing surface hides one definite and very different
    truth.

- name: The Absurdity of Existence
  description: People look for purpose in a world that offers none. Their efforts and rules are pointless, and events
    happen for no reason.

- name: Hubris
  description: Someone is so sure of their own greatness that they scorn warnings and limits, and that arrogance is
    their great flaw.

- name: Tradition vs. Progress
  description: Inherited customs meet new ways of doing things, and a community is divided over what to keep and what
    to give up.

- name: The Monster Within
  description: 'The real threat is inside the main character: a cruelty or hunger that they fear, hide or blame on
    something else.'

- name: Found Family
  description: People who are not related come to care for one another as kin do, and the chosen bond counts for more
    than blood.

- name: The Inevitability of Death
  description: Every life ends. Someone faces their own or another's mortality, which no skill, wealth or bargain
    can put off for good.

- name: Class Struggle
  description: The rich and the poor live by different rules, and those who do the work come into conflict with those
    who own and profit.

- name: Identity Crisis
  description: Someone no longer knows who they are once a role, name or origin stops fitting, and searches for a
    self beneath the labels.

- name: The Duality of Human Nature
  description: The same person is capable of real kindness and real cruelty, and neither side is a mask for the other.

- name: The Unbreakable Human Spirit
  description: In bleak conditions, where giving up would be reasonable, people hold on to hope and dignity and keep
    going.

- name: The Commodification of Life
  description: People, or their bodies, years and feelings, are priced, traded and used up as if they were goods.

- name: Obsession
  description: One idea, object or task takes over a person's mind, until work, health and other people no longer
    matter to them.

- name: The Passing of Time
  description: Years go by and nothing stays. Places wear away, people age and drift apart, and good moments cannot
    be held or repeated.
