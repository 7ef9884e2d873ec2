# The variables of production. The stand-in API speaks plain HTTP; a real shop would have https here.
approvalFrom: 1000
stockUrl: http://stock.example
paymentsUrl: http://payments.example
carrierUrl: http://carrier.example
postUrl: http://post.example
