# Reviews of restaurants, cafes and bars. The examples are written and labelled by a model.
# Order matters: the first 14 cover every category, for prompts that hold only a few.
schema: 1
name: restaurant
subject: restaurants, cafes and bars
categories:
  overall: general liking, recommending, coming back
  food: taste, freshness and choice of dishes
  drinks: wine, beer, coffee and other drinks
  service: staff, waiting times and reservations
  ambience: decor, noise, seating and cleanliness
  price: cost and value for money
  portions: how much is served
  location: neighborhood, view, parking and access
examples:
  - text: The lasagna was delicious but the waiter was rude.
    opinions:
      - {aspect: lasagna, opinion: delicious, category: food, polarity: positive}
      - {aspect: waiter, opinion: rude, category: service, polarity: negative}
  - text: We loved it from start to finish.
    opinions:
      - {opinion: loved, category: overall, polarity: positive}
  - text: We came here on a Tuesday with my parents.
    opinions: []
  - text: The portions are tiny and the prices are too high.
    opinions:
      - {aspect: portions, opinion: tiny, category: portions, polarity: negative}
      - {aspect: prices, opinion: too high, category: price, polarity: negative}
  - text: Wonderful little bistro
    opinions:
      - {aspect: bistro, opinion: Wonderful, category: overall, polarity: positive}
  - text: The cocktails were excellent and the patio is cozy.
    opinions:
      - {aspect: cocktails, opinion: excellent, category: drinks, polarity: positive}
      - {aspect: patio, opinion: cozy, category: ambience, polarity: positive}
  - text: My friend ordered the soup of the day.
    opinions: []
  - text: Our server never came back to the table.
    opinions:
      - {aspect: server, category: service, polarity: negative}
  - text: The location is convenient, but the dining room is noisy.
    opinions:
      - {aspect: location, opinion: convenient, category: location, polarity: positive}
      - {aspect: dining room, opinion: noisy, category: ambience, polarity: negative}
  - text: It was bland and I left most of it.
    opinions:
      - {opinion: bland, category: food, polarity: negative}
  - text: The coffee was just okay.
    opinions:
      - {aspect: coffee, opinion: okay, category: drinks, polarity: neutral}
  - text: They open at five on weekdays.
    opinions: []
  - text: I would not recommend eating here.
    opinions:
      - {opinion: not recommend, category: overall, polarity: negative}
  - text: The oysters were fresh and the staff were friendly.
    opinions:
      - {aspect: oysters, opinion: fresh, category: food, polarity: positive}
      - {aspect: staff, opinion: friendly, category: service, polarity: positive}
  - text: soggy fries and flat beer
    opinions:
      - {aspect: fries, opinion: soggy, category: food, polarity: negative}
      - {aspect: beer, opinion: flat, category: drinks, polarity: negative}
  - text: Already planning our next visit!
    opinions:
      - {category: overall, polarity: positive}
  - text: It was my brother's thirtieth birthday.
    opinions: []
  - text: The view over the harbor is stunning.
    opinions:
      - {aspect: view, opinion: stunning, category: location, polarity: positive}
  - text: Not worth the money at all
    opinions:
      - {opinion: Not worth, category: price, polarity: negative}
  - text: The ramen was rich and the bowls are generous.
    opinions:
      - {aspect: ramen, opinion: rich, category: food, polarity: positive}
      - {aspect: bowls, opinion: generous, category: portions, polarity: positive}
  - text: Nothing says welcome like an hour's wait with a reservation.
    opinions:
      - {aspect: wait, category: service, polarity: negative}
  - text: There is a bar downstairs and a terrace on the roof.
    opinions: []
  - text: Best dumplings in town!!
    opinions:
      - {aspect: dumplings, opinion: Best, category: food, polarity: positive}
  - text: The tables were sticky and the music was too loud.
    opinions:
      - {aspect: tables, opinion: sticky, category: ambience, polarity: negative}
      - {aspect: music, opinion: too loud, category: ambience, polarity: negative}
  - text: They were so patient with our toddler.
    opinions:
      - {opinion: patient, category: service, polarity: positive}
  - text: Prices are about average for the area.
    opinions:
      - {aspect: Prices, opinion: average, category: price, polarity: neutral}
  - text: Sunday lunch for four
    opinions: []
  - text: My steak was overcooked, though the manager was gracious about it.
    opinions:
      - {aspect: steak, opinion: overcooked, category: food, polarity: negative}
      - {aspect: manager, opinion: gracious, category: service, polarity: positive}
  - text: This cafe is a gem.
    opinions:
      - {aspect: cafe, opinion: gem, category: overall, polarity: positive}
  - text: We circled for forty minutes to find parking.
    opinions:
      - {aspect: parking, category: location, polarity: negative}
  - text: delicous and cheap
    opinions:
      - {opinion: delicous, category: food, polarity: positive}
      - {opinion: cheap, category: price, polarity: positive}
  - text: I had the set menu and my wife chose from the board.
    opinions: []
  - text: The curry is greasier than it was under the old chef.
    opinions:
      - {aspect: curry, opinion: greasier, category: food, polarity: negative}
  - text: Impressive wine list, knowledgeable sommelier.
    opinions:
      - {aspect: wine list, opinion: Impressive, category: drinks, polarity: positive}
      - {aspect: sommelier, opinion: knowledgeable, category: service, polarity: positive}
  - text: Never again.
    opinions:
      - {category: overall, polarity: negative}
  - text: The pancakes were big enough to share.
    opinions:
      - {aspect: pancakes, opinion: big enough, category: portions, polarity: positive}
  - text: We were in town for a conference.
    opinions: []
  - text: The lemonade was too sweet and overpriced.
    opinions:
      - {aspect: lemonade, opinion: too sweet, category: drinks, polarity: negative}
      - {aspect: lemonade, opinion: overpriced, category: price, polarity: negative}
  - text: It's so peaceful inside.
    opinions:
      - {opinion: peaceful, category: ambience, polarity: positive}
  - text: Three shrimp on a plate is apparently a main course.
    opinions:
      - {aspect: main course, category: portions, polarity: negative}
  - text: Neither good nor bad
    opinions:
      - {opinion: Neither good nor bad, category: overall, polarity: neutral}
  - text: The lunch special is a bargain.
    opinions:
      - {aspect: lunch special, opinion: bargain, category: price, polarity: positive}
  - text: The building used to be a post office.
    opinions: []
  - text: Lovely decor, but the service is slow and the menu is limited.
    opinions:
      - {aspect: decor, opinion: Lovely, category: ambience, polarity: positive}
      - {aspect: service, opinion: slow, category: service, polarity: negative}
      - {aspect: menu, opinion: limited, category: food, polarity: negative}
  - text: What a letdown.
    opinions:
      - {opinion: letdown, category: overall, polarity: negative}
  - text: The fish wasn't fresh.
    opinions:
      - {aspect: fish, opinion: wasn't fresh, category: food, polarity: negative}
  - text: I could eat their tiramisu every day.
    opinions:
      - {aspect: tiramisu, category: food, polarity: positive}
  - text: has anyone tried the breakfast here
    opinions: []
  - text: It is hard to find, but the tacos are fantastic.
    opinions:
      - {opinion: hard to find, category: location, polarity: negative}
      - {aspect: tacos, opinion: fantastic, category: food, polarity: positive}
  - text: The bartender was attentive all evening.
    opinions:
      - {aspect: bartender, opinion: attentive, category: service, polarity: positive}
