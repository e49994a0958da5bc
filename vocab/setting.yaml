# Settings: where a story takes place.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: Modern City
  description: A large city of today, with its busy streets, offices, flats, cafés and buses.

- name: Small town
  description: A small town where people know each other, with a square, a town hall and a few shops.

- name: Countryside
  description: Farming country, with fields, woods, a village and houses that lie far apart.

- name: Transport hub
  description: A railway station, airport or bus terminal, with its platforms, gates and waiting rooms.

- name: Large complex
  description: One very large building or campus, full of corridors, offices and halls.

- name: Industrial area
  description: A district of factories and warehouses, with loading bays and lorry yards.

- name: Preindustrial realm
  description: A land before engines and electricity, with villages, markets, castles and dirt roads.

- name: Space habitat
  description: The inside of a space station or starship, with its passages, cabins and shared decks.

- name: Tourist area
  description: A holiday resort by the sea or in the mountains, with hotels, restaurants and promenades.

- name: Wilderness
  description: Remote forest, mountains or desert, with nothing but trails, camps and rough shelters.
