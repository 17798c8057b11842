# Reviews of any product bought online. The examples are written and labelled by a model.
# Order matters: a CPU prompt shows the first 14. They cover every category, and a small model
# answers "none" about as readily as they do.
schema: 1
name: ecommerce
subject: products bought online
categories:
  overall: general liking, recommending, buying again
  quality: materials, workmanship, ingredients
  durability: whether it lasts, or breaks and wears out
  performance: how well it does its job
  usability: ease of use, setup and cleaning
  size: size and fit
  comfort: how it feels to wear or use
  appearance: looks, color and style
  taste: taste and smell
  price: cost and value for money
  delivery: shipping speed and getting the right item
  packaging: the box, wrapping or container
  service: seller, support, returns and refunds
examples:
  - text: Shipping was fast, but the box was crushed.
    opinions:
      - {aspect: Shipping, opinion: fast, category: delivery, polarity: positive}
      - {aspect: box, opinion: crushed, category: packaging, polarity: negative}
  - text: I bought this for my son in March.
    opinions: []
  - text: The fabric feels cheap and the sleeves are too short.
    opinions:
      - {aspect: fabric, opinion: cheap, category: quality, polarity: negative}
      - {aspect: sleeves, opinion: too short, category: size, polarity: negative}
  - text: Excellent tea!
    opinions:
      - {aspect: tea, opinion: Excellent, category: overall, polarity: positive}
  - text: I am very happy with it.
    opinions:
      - {opinion: very happy, category: overall, polarity: positive}
  - text: The vacuum works well and setup was easy.
    opinions:
      - {aspect: vacuum, opinion: works well, category: performance, polarity: positive}
      - {aspect: setup, opinion: easy, category: usability, polarity: positive}
  - text: The support team was rude.
    opinions:
      - {aspect: support team, opinion: rude, category: service, polarity: negative}
  - text: These boots are comfortable and the color is beautiful.
    opinions:
      - {aspect: boots, opinion: comfortable, category: comfort, polarity: positive}
      - {aspect: color, opinion: beautiful, category: appearance, polarity: positive}
  - text: We usually have it with breakfast, or take it on long walks.
    opinions: []
  - text: It broke after two days.
    opinions:
      - {opinion: broke, category: durability, polarity: negative}
  - text: The sauce is delicious, but the price is too high.
    opinions:
      - {aspect: sauce, opinion: delicious, category: taste, polarity: positive}
      - {aspect: price, opinion: too high, category: price, polarity: negative}
  - text: There are six bags in each box.
    opinions: []
  - text: The flavor is just okay.
    opinions:
      - {aspect: flavor, opinion: okay, category: taste, polarity: neutral}
  - text: Love this blender
    opinions:
      - {aspect: blender, opinion: Love, category: overall, polarity: positive}
  - text: I would not buy it again.
    opinions:
      - {opinion: not buy it again, category: overall, polarity: negative}
  - text: The seller never answered my emails.
    opinions:
      - {aspect: seller, category: service, polarity: negative}
  - text: these crackers were stale and way too salty
    opinions:
      - {aspect: crackers, opinion: stale, category: taste, polarity: negative}
      - {aspect: crackers, opinion: too salty, category: taste, polarity: negative}
  - text: Not worth the money
    opinions:
      - {opinion: Not worth, category: price, polarity: negative}
  - text: My old kettle was a wedding present from my aunt.
    opinions: []
  - text: This is my favorite coffee for slow Sunday mornings.
    opinions:
      - {aspect: coffee, opinion: favorite, category: overall, polarity: positive}
  - text: Sturdy shelves, confusing instructions.
    opinions:
      - {aspect: shelves, opinion: Sturdy, category: quality, polarity: positive}
      - {aspect: instructions, opinion: confusing, category: usability, polarity: negative}
  - text: Will definitely be ordering again!
    opinions:
      - {category: overall, polarity: positive}
  - text: The zipper snapped the second time I wore the coat.
    opinions:
      - {aspect: zipper, opinion: snapped, category: durability, polarity: negative}
  - text: I mix one scoop with oat milk after the gym.
    opinions: []
  - text: Our beagle loves this kibble and it is cheaper than at the pet store.
    opinions:
      - {aspect: kibble, opinion: loves, category: overall, polarity: positive}
      - {aspect: kibble, opinion: cheaper, category: price, polarity: positive}
  - text: Arrived early and well packed.
    opinions:
      - {opinion: early, category: delivery, polarity: positive}
      - {opinion: well packed, category: packaging, polarity: positive}
  - text: Oh wonderful, an umbrella that lets the rain in.
    opinions:
      - {aspect: umbrella, category: performance, polarity: negative}
  - text: The lotion smells amazing.
    opinions:
      - {aspect: lotion, opinion: amazing, category: taste, polarity: positive}
  - text: For reference I am 5'6" and normally wear a medium.
    opinions: []
  - text: Very disappointed
    opinions:
      - {opinion: disappointed, category: overall, polarity: negative}
  - text: The drill is powerful, though the grip gets uncomfortable after a while.
    opinions:
      - {aspect: drill, opinion: powerful, category: performance, polarity: positive}
      - {aspect: grip, opinion: uncomfortable, category: comfort, polarity: negative}
  - text: Customer service was really helpful when I lost a part.
    opinions:
      - {aspect: Customer service, opinion: helpful, category: service, polarity: positive}
  - text: It's an average mop, I have no more to say.
    opinions:
      - {aspect: mop, opinion: average, category: overall, polarity: neutral}
  - text: Update after three months
    opinions: []
  - text: the jeans fit perfectly
    opinions:
      - {aspect: jeans, opinion: fit perfectly, category: size, polarity: positive}
  - text: Tastes awful, like wet cardboard.
    opinions:
      - {opinion: awful, category: taste, polarity: negative}
  - text: I paid for next-day delivery and waited eleven days.
    opinions:
      - {aspect: delivery, category: delivery, polarity: negative}
  - text: Gorgeous rug at a fair price.
    opinions:
      - {aspect: rug, opinion: Gorgeous, category: appearance, polarity: positive}
      - {aspect: price, opinion: fair, category: price, polarity: positive}
  - text: My doctor told me to cut down on sugar last year.
    opinions: []
  - text: The charger stopped working within a month.
    opinions:
      - {aspect: charger, opinion: stopped working, category: durability, polarity: negative}
  - text: Highly recommend for anyone with a toddler.
    opinions:
      - {opinion: recommend, category: overall, polarity: positive}
  - text: The espresso is smooth, but the bag doesn't reseal.
    opinions:
      - {aspect: espresso, opinion: smooth, category: taste, polarity: positive}
      - {aspect: bag, opinion: doesn't reseal, category: packaging, polarity: negative}
  - text: This novel was so boring that I gave up halfway.
    opinions:
      - {aspect: novel, opinion: boring, category: overall, polarity: negative}
  - text: It comes in blue, grey and green.
    opinions: []
  - text: Super easy to clean
    opinions:
      - {opinion: easy to clean, category: usability, polarity: positive}
  - text: The stitching is sloppy and the print looks faded.
    opinions:
      - {aspect: stitching, opinion: sloppy, category: quality, polarity: negative}
      - {aspect: print, opinion: faded, category: appearance, polarity: negative}
  - text: Five years of daily use and this pan hasn't lost its coating.
    opinions:
      - {aspect: pan, category: durability, polarity: positive}
  - text: I like that the granola is made with wholesome ingredients.
    opinions:
      - {aspect: ingredients, opinion: wholesome, category: quality, polarity: positive}
  - text: Runs small, so order a size up.
    opinions:
      - {opinion: Runs small, category: size, polarity: negative}
  - text: We moved house in June and needed something for the hallway.
    opinions: []
  - text: This mattress is much softer on my back than our old one.
    opinions:
      - {aspect: mattress, opinion: softer, category: comfort, polarity: positive}
  - text: Overpriced candy with a weird aftertaste.
    opinions:
      - {aspect: candy, opinion: Overpriced, category: price, polarity: negative}
      - {aspect: aftertaste, opinion: weird, category: taste, polarity: negative}
  - text: Shake the bottle first, then leave it on for ten minutes.
    opinions: []
  - text: Best hot sauce ever!!!
    opinions:
      - {aspect: hot sauce, opinion: Best, category: overall, polarity: positive}
  - text: The picture is sharp, the remote is fiddly and the stand feels flimsy.
    opinions:
      - {aspect: picture, opinion: sharp, category: performance, polarity: positive}
      - {aspect: remote, opinion: fiddly, category: usability, polarity: negative}
      - {aspect: stand, opinion: flimsy, category: quality, polarity: negative}
  - text: Delivery took the usual time, neither quick nor slow.
    opinions:
      - {aspect: Delivery, opinion: neither quick nor slow, category: delivery, polarity: neutral}
  - text: exelent quality for a kids bike
    opinions:
      - {aspect: bike, opinion: exelent, category: quality, polarity: positive}
  - text: I haven't opened the second jar yet.
    opinions: []
  - text: They sent the wrong size and the return process was a nightmare.
    opinions:
      - {opinion: wrong size, category: delivery, polarity: negative}
      - {aspect: return process, opinion: nightmare, category: service, polarity: negative}
  - text: This shampoo did nothing for my dandruff.
    opinions:
      - {aspect: shampoo, opinion: did nothing, category: performance, polarity: negative}
  - text: So tasty, and a bargain too.
    opinions:
      - {opinion: tasty, category: taste, polarity: positive}
      - {opinion: bargain, category: price, polarity: positive}
  - text: My granddaughter adores this puzzle.
    opinions:
      - {aspect: puzzle, opinion: adores, category: overall, polarity: positive}
  - text: The lamp takes two AA batteries.
    opinions: []
  - text: The cap was cracked and oil had leaked everywhere.
    opinions:
      - {aspect: cap, opinion: cracked, category: packaging, polarity: negative}
  - text: Cute sandals, but the straps are painful.
    opinions:
      - {aspect: sandals, opinion: Cute, category: appearance, polarity: positive}
      - {aspect: straps, opinion: painful, category: comfort, polarity: negative}
  - text: The company refunded me within an hour of my message.
    opinions:
      - {aspect: company, category: service, polarity: positive}
  - text: Works great on pet hair.
    opinions:
      - {opinion: Works great, category: performance, polarity: positive}
  - text: A coworker mentioned this brand at lunch one day.
    opinions: []
  - text: I found the decaf weak and bitter next to the regular roast.
    opinions:
      - {aspect: decaf, opinion: weak, category: taste, polarity: negative}
      - {aspect: decaf, opinion: bitter, category: taste, polarity: negative}
  - text: Good value for a family of five.
    opinions:
      - {aspect: value, opinion: Good, category: price, polarity: positive}
  - text: Not bad, not great
    opinions:
      - {opinion: "Not bad, not great", category: overall, polarity: neutral}
  - text: The desk was simple to assemble and looks elegant in my office.
    opinions:
      - {aspect: desk, opinion: simple to assemble, category: usability, polarity: positive}
      - {aspect: desk, opinion: elegant, category: appearance, polarity: positive}
  - text: Both of my cats sniffed the pate and walked away.
    opinions:
      - {aspect: pate, category: taste, polarity: negative}
  - text: i keep one in the car and one at work
    opinions: []
  - text: Thanks a lot for the useless can opener.
    opinions:
      - {aspect: can opener, opinion: useless, category: performance, polarity: negative}
  - text: The cookies were fresh and not too sweet.
    opinions:
      - {aspect: cookies, opinion: fresh, category: taste, polarity: positive}
      - {aspect: cookies, opinion: not too sweet, category: taste, polarity: positive}
  - text: Fell apart in the first wash.
    opinions:
      - {opinion: Fell apart, category: durability, polarity: negative}
  - text: Does anyone know where these are made?
    opinions: []
  - text: These socks are warm and they have held up all winter.
    opinions:
      - {aspect: socks, opinion: warm, category: comfort, polarity: positive}
      - {aspect: socks, opinion: held up, category: durability, polarity: positive}
  - text: The soup is full of artificial additives.
    opinions:
      - {aspect: soup, opinion: artificial additives, category: quality, polarity: negative}
  - text: My order came right on time.
    opinions:
      - {aspect: order, opinion: on time, category: delivery, polarity: positive}
  - text: Forty dollars for six tiny bars, seriously?
    opinions:
      - {aspect: bars, category: price, polarity: negative}
  - text: This is the third book in the series.
    opinions: []
  - text: I'm very happy with this backpack.
    opinions:
      - {aspect: backpack, opinion: happy, category: overall, polarity: positive}
  - text: The candle is pretty, however the scent is overpowering.
    opinions:
      - {aspect: candle, opinion: pretty, category: appearance, polarity: positive}
      - {aspect: scent, opinion: overpowering, category: taste, polarity: negative}
  - text: Lovely gift tin
    opinions:
      - {aspect: gift tin, opinion: Lovely, category: packaging, polarity: positive}
  - text: I was expecting guests that weekend, so I ordered two.
    opinions: []
  - text: wont buy again, total waste of money
    opinions:
      - {opinion: wont buy again, category: overall, polarity: negative}
      - {opinion: waste of money, category: price, polarity: negative}
  - text: The mascara doesn't smudge, even on humid days.
    opinions:
      - {aspect: mascara, opinion: doesn't smudge, category: performance, polarity: positive}
  - text: The padding is adequate for short rides.
    opinions:
      - {aspect: padding, opinion: adequate, category: comfort, polarity: neutral}
  - text: The helmet was too tight, but the seller was kind about the exchange.
    opinions:
      - {aspect: helmet, opinion: too tight, category: size, polarity: negative}
      - {aspect: seller, opinion: kind, category: service, polarity: positive}
  - text: Our dog is a nine year old lab mix.
    opinions: []
  - text: Yummy!
    opinions:
      - {opinion: Yummy, category: taste, polarity: positive}
  - text: The router is slower than the free one from my provider.
    opinions:
      - {aspect: router, opinion: slower, category: performance, polarity: negative}
  - text: I had to watch three videos just to set the clock.
    opinions:
      - {aspect: clock, category: usability, polarity: negative}
  - text: Solid wrenches, and the case is the perfect size for my drawer.
    opinions:
      - {aspect: wrenches, opinion: Solid, category: quality, polarity: positive}
      - {aspect: case, opinion: perfect size, category: size, polarity: positive}
  - text: I use the flour mostly for pancakes and banana bread.
    opinions: []
  - text: I don't like the new formula at all.
    opinions:
      - {aspect: formula, opinion: don't like, category: overall, polarity: negative}
  - text: Looks tacky in person.
    opinions:
      - {opinion: tacky, category: appearance, polarity: negative}
  - text: Photos are attached below.
    opinions: []
